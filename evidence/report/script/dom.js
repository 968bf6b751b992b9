// Building blocks. All that comes from a trial enters the page through el and text, as text nodes.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * el("p.soft", { id: "x" }, ...children) makes an element. Children that are empty or false are left out.
 * @param {string} selector
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null) element.setAttribute(name, String(value));
  }
  return fill(element, children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const nodes = document.createDocumentFragment();
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child) nodes.append(typeof child === "number" ? String(child) : child);
  };
  add(children);
  element.replaceChildren(nodes);
  return element;
}

/**
 * @param {string} selector
 * @param {Attributes} attributes
 * @param {() => void} act
 * @param {Child[]} children
 */
export function button(selector, attributes, act, ...children) {
  const made = el(selector, { type: "button", ...attributes }, children);
  made.addEventListener("click", act);
  return made;
}

const unseen = /((?:(?![\n\t])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}])+)/u;

/** @param {string} character */
function spell(character) {
  const code = character.codePointAt(0) ?? 0;
  if (character === "\r") return "\\r";
  return code < 0x80 ? "\\x" + code.toString(16).padStart(2, "0") : "\\u" + code.toString(16).padStart(4, "0");
}

/**
 * text spells out the characters that would hide, or reorder what is around them.
 * @param {string | undefined} string
 * @returns {Child}
 */
export const text = (string = "") => string.split(unseen).map((part, i) => (i % 2 ? el("span.escape", {}, Array.from(part, spell).join("")) : part));

/**
 * plain is text for where no element can stand.
 * @param {string} string
 */
export const plain = (string) => string.split(unseen).map((part, i) => (i % 2 ? Array.from(part, spell).join("") : part)).join("");

/**
 * breakable lets a long name wrap where it has a separator, so that none is ever cut short.
 * @param {string} name
 */
export const breakable = (name) => name.split(/(?<=[_/.])(?=[^_])/).map((piece) => [text(piece), el("wbr")]);
