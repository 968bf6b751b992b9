// Building blocks. All that comes from a trial enters the page through el and text, as text nodes.

const kind = document.getElementById("table").dataset.kind;
const outcomes = new Map(JSON.parse(document.getElementById("outcomes").textContent).map((outcome, rank) => [outcome.name, { ...outcome, rank }]));
const toneOf = (name) => outcomes.get(name)?.tone ?? "plain";
const rankOf = (name) => outcomes.get(name)?.rank ?? outcomes.size;
const words = (name) => name.replaceAll("_", " ");
const number = (n) => n.toLocaleString("en");

// el("p.soft", { id: "x" }, ...children) makes an element. Children that are null, false or "" are left out.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (value != null) element.setAttribute(name, value);
    }
  }
  for (const child of children.flat(Infinity)) {
    if (child) element.append(child);
  }
  return element;
}

const fromBase64 = (encoded) => Uint8Array.from(atob(encoded), (c) => c.charCodeAt(0));

// read takes a text in any of its stored forms: a string, { base64 } or { cut, length }.
// A byte that is not ASCII becomes a lone surrogate, which no real text holds.
function read(value) {
  if (value?.base64 != null) {
    const inner = read(value.base64);
    const string = Array.from(fromBase64(inner.string), (byte) => String.fromCharCode(byte < 0x80 ? byte : 0xdc00 + byte)).join("");
    return { string, whole: inner.whole && Math.floor((inner.whole * 3) / 4) };
  }
  return value?.cut != null ? { string: value.cut, whole: value.length } : { string: String(value ?? "") };
}

const unseen = /((?:(?![\n\t])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}])+)/u;

function spell(character) {
  const code = character.codePointAt(0);
  if (character === "\r") return "\\r";
  if (code < 0x80 || (code >= 0xdc80 && code <= 0xdcff)) return "\\x" + (code & 0xff).toString(16).padStart(2, "0");
  return "\\u" + code.toString(16).padStart(4, "0");
}

// text spells out the characters that would hide, or reorder what is around them.
function text(value) {
  const { string, whole } = read(value);
  const nodes = string.split(unseen).map((part, i) => (i % 2 ? el("span.escape", Array.from(part, spell).join("")) : part));
  return [nodes, whole && el("span.unseen", ` … cut here; custody show --rows or custody replay gives all, about ${number(whole)} bytes`)];
}

const badge = (name) => name && el("span.badge", { "data-tone": toneOf(name), title: outcomes.get(name)?.meaning }, text(words(name)));

function duration(ns) {
  if (ns == null) return "";
  const [size, unit] = ns >= 1e9 ? [1e9, "s"] : ns >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
  return `${(ns / size).toFixed(ns / size < 100 ? 1 : 0)} ${unit}`;
}

