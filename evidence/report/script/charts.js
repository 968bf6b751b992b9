// A click or a tap on a chart leads to the rows of the nearest point or bar.

/** How far from a point a finger may land, in pixels. */
const reach = 28;

/**
 * chartTarget gives the address that a click on a chart asks for, or null.
 * @param {MouseEvent} event
 */
export function chartTarget({ target, clientX: x, clientY: y }) {
  let [nearest, least] = [/** @type {string | null} */ (null), reach];
  for (const shape of /** @type {Element} */ (target).closest("svg")?.querySelectorAll("[data-href]") ?? []) {
    const box = shape.getBoundingClientRect();
    const outside = Math.hypot(Math.max(box.left - x, 0, x - box.right), Math.max(box.top - y, 0, y - box.bottom));
    // Among shapes that overlap, the one whose middle is nearest wins.
    const distance = outside + Math.hypot(box.left + box.width / 2 - x, box.top + box.height / 2 - y) / 1000;
    if (distance < least) [nearest, least] = [shape.getAttribute("data-href"), distance];
  }
  return nearest;
}
