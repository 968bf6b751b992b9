// The keyboard. Whatever takes the focus is also brought into view.

import { byId } from "./dom.js";

export const lineButtons = () => [.../** @type {NodeListOf<HTMLElement>} */ (byId("table").querySelectorAll(".row button"))];

/** @param {HTMLElement | null | undefined} element */
export function bringFocus(element) {
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: "nearest" });
}

/**
 * closeLine closes the line that the focus is in or on, and leaves the focus on it.
 * @param {Element} focused
 */
function closeLine(focused) {
  const row = focused.closest(".opened")?.previousElementSibling ?? focused.closest(".row");
  const toggle = row?.querySelector("button");
  if (toggle?.ariaExpanded === "true") toggle.click();
  bringFocus(toggle);
}

/**
 * @param {KeyboardEvent} event
 * @param {(step: number, land: number) => void} turn goes so many pages on, and focuses that line of the new page
 */
export function onKey(event, turn) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const focused = /** @type {HTMLElement} */ (event.target);
  const buttons = lineButtons();
  const at = buttons.indexOf(focused);
  /** @param {number} step */
  const move = (step) => (buttons[at + step] ? bringFocus(buttons[at + step]) : turn(step, step > 0 ? 0 : -1));
  /** @type {Map<string, () => void>} */
  const keys = new Map();
  if (!focused.matches("input, select")) keys.set("/", () => bringFocus(byId("search")));
  if (focused.id === "search") keys.set("ArrowDown", () => bringFocus(buttons[0]));
  if (focused.closest(".row, .opened")) keys.set("Escape", () => closeLine(focused));
  if (at >= 0) {
    keys.set("ArrowDown", () => move(1)).set("ArrowUp", () => move(-1));
    keys.set("ArrowRight", () => turn(1, 0)).set("ArrowLeft", () => turn(-1, 0));
  }
  if (keys.has(event.key)) event.preventDefault();
  keys.get(event.key)?.();
}
