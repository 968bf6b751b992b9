// The pieces of an opened row, as block.go describes them.

import { el, text } from "./dom.js";
import { badge, byteSize, counted } from "./format.js";

/** Paper cannot scroll, so it gets only so much of each text. */
const printedLines = 10;
const printedCharacters = 1000;

/**
 * highlighted marks what the reader searched for.
 * @param {string | undefined} string
 * @param {RegExp[]} terms
 * @returns {Child}
 */
function highlighted(string, terms) {
  if (!string || terms.length === 0) return text(string);
  const any = new RegExp(`(${terms.map((term) => term.source).join("|")})`, "i");
  return string.split(any, 2001).length > 2000 ? text(string) : string.split(any).map((part, i) => (i % 2 ? el("mark.found", {}, text(part)) : text(part)));
}

/**
 * @param {Excerpt} excerpt
 * @param {RegExp[]} terms
 * @returns {Child}
 */
function excerptView({ before, differs, lead, mark, head = "", gap, tail }, terms) {
  const unshown = (/** @type {string} */ what) => el("span.unshown", {}, `… ${what} …`);
  const whole = [
    before && unshown(before),
    highlighted(lead, terms),
    differs && el("mark.differs", {}, mark ? text(mark.replaceAll("\n", "↵\n")) : el("span.absent", {}, head || gap ? "nothing here" : "it ends here")),
    highlighted(head, terms),
    gap ? unshown(differs ? `${byteSize(gap)} more` : `${byteSize(gap)} left out of this page`) : null,
    highlighted(tail, terms),
  ];
  const start = head.slice(0, printedCharacters).split("\n", printedLines).join("\n");
  if (differs || start.length >= head.trimEnd().length) return el("pre", { tabindex: 0 }, differs || head || gap ? whole : el("span.absent", {}, "empty"));
  return [el("pre.on-screen", { tabindex: 0 }, whole), el("pre.on-paper", {}, text(start), unshown("the rest is on screen"))];
}

/** @param {Block} block */
function listingView({ text: excerpt, lines: [first, from, to] = [1, 0, 0] }) {
  const lines = (excerpt?.head ?? "").split(/\r?\n/).map((line, i) => {
    const at = first + i;
    return el("span", { "data-line": at, "data-tone": from <= at && at <= to ? "bad" : null }, el("span", {}, text(line)));
  });
  return el("pre.code", { tabindex: 0 }, lines);
}

/**
 * @param {Block} block
 * @param {RegExp[]} terms
 * @returns {HTMLElement}
 */
function blockView(block, terms) {
  const title = block.title && el("p.title", {}, text(block.title), block.badge && [" ", badge(block.badge)]);
  const inner = (block.blocks ?? []).map((child) => blockView(child, terms));
  switch (block.kind) {
    case "text":
      return el("div.pane", { "data-tone": block.tone }, title, excerptView(block.text ?? {}, terms));
    case "listing":
      return el("div.pane", {}, title, listingView(block));
    case "image":
      return el("div.pane", {}, title, el("img", { alt: block.title, src: document.querySelectorAll("data.image")[(block.image ?? 0) - 1].textContent }));
    case "facts":
      return el("div.pane", {}, title, el("dl.facts", {}, block.facts?.map(([name, value]) => [el("dt", {}, text(name)), el("dd", {}, highlighted(value, terms))])));
    case "prose":
      return el("p", {}, highlighted(block.title, terms));
    case "note":
      return el("p.notice", { "data-tone": block.tone }, text(block.title));
    case "link":
      return el("p.stage", {}, block.href ? el("a", { href: block.href }, text(block.title)) : text(block.title));
    case "beside":
      return el("div.pane", {}, title, el("div.beside", {}, inner));
    case "card":
      return el("div.vote.stacked", {}, title, inner);
    case "fold":
      return el("details.fold", { open: inner.some((child) => child.querySelector(".found")) ? "" : null }, el("summary", {}, text(block.title)), el("div.stacked", {}, inner));
  }
}

/**
 * @param {Content} content
 * @param {RegExp[]} terms
 * @returns {Child}
 */
export function contentView({ blocks, dropped }, terms) {
  return [
    blocks.map((block) => blockView(block, terms)),
    dropped && el("p.notice", { "data-tone": "plain" }, `${counted(dropped, "more part")} left out of this page. `, el("a", { href: "#left-out" }, "How to get all output")),
  ];
}

/**
 * revealFound scrolls each pane to the first thing in it that was searched for.
 * @param {Element} within
 */
export function revealFound(within) {
  for (const pane of within.querySelectorAll("pre")) {
    const found = pane.querySelector(".found");
    if (found) pane.scrollTop += found.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3;
  }
}
