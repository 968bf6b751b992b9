// The table: one page of lines, with each role in a column of its own.

import { revealFound } from "./blocks.js";
import { breakable, button, byId, el, fill, plain, text } from "./dom.js";
import { mostColumns } from "./filter.js";
import { amount, badge, counted, rankOf, titleOf, words } from "./format.js";
import { bySide, mostTelling, openedView } from "./opened.js";
import { termsOf } from "./search.js";

/** @typedef {import("./filter.js").Matched} Matched */
/** @typedef {{ matched: Matched, state: State, measure: string, change: (state: Partial<State>) => void, remember: () => void }} Table */

/**
 * @param {Table} table
 * @param {string} sort
 * @param {Child} title
 */
function heading({ state, change }, sort, title) {
  const chosen = state.sort === sort;
  const next = chosen && state.descending ? { sort: "", descending: false } : { sort, descending: chosen };
  const order = chosen ? (state.descending ? "descending" : "ascending") : null;
  return el("th", { scope: "col", "aria-sort": order, "data-column": sort }, button("button", { "data-focus": "sort " + sort }, () => change({ ...next, page: 0 }), title));
}

/**
 * sideCell sums up one role's runs of a case: its worst verdict, and the median of a measure.
 * @param {Table} table
 * @param {string} side
 * @param {number[]} rows
 */
function sideCell({ matched, measure, state }, side, rows) {
  const { sheet } = matched;
  // Scores under different scorers are not summed up together once the reader has chosen one.
  const scorers = state.filters.get("scorer");
  const own = scorers ? rows.filter((row) => scorers.includes(sheet.text("scorer", row))) : rows;
  const counting = own.filter((row) => sheet.counts(row));
  const named = { "data-side": plain(side) };
  if (counting.length === 0) return el("td.cell", named, el("span.soft", {}, own.length ? "superseded" : "not run"));
  const verdicts = counting.map((row) => sheet.text(sheet.stored.badge, row));
  const worst = verdicts.reduce((a, b) => (rankOf(b) < rankOf(a) ? b : a));
  const alike = counting.filter((_, i) => verdicts[i] === worst);
  // Such a badge is the score itself, and scores of several scorers have no median.
  const mixed = counting.some((row) => sheet.text("scorer", row) !== sheet.text("scorer", counting[0]));
  const median = mixed || worst.startsWith("scored_") ? null : sheet.median(measure, counting);
  const remarks = [
    alike.length < counting.length && `${alike.length} of ${counting.length}`,
    words(sheet.text("reason", mostTelling(matched, alike))),
    own.length > counting.length && `after ${counted(own.length - counting.length, "superseded run")}`,
    counting.some((row) => sheet.text("unreadable", row)) && "unreadable metric",
  ].filter((remark) => remark && remark !== worst);
  return el("td.cell", named, badge(worst), " ", median != null && el("span.amount", {}, amount(measure, median)),
    remarks.length > 0 && el("span.why", {}, text(remarks.join(" · "))));
}

/**
 * @param {Table} table
 * @param {number} line
 */
function lineView(table, line) {
  const { matched, state, remember } = table;
  const { sheet, sides } = matched;
  const key = sheet.lines.values[line];
  const own = bySide(sheet, line);
  const toggle = el("button", { type: "button", "aria-expanded": false, "data-focus": "line " + key }, el("span", {}, breakable(sheet.nameOf(line))));
  const cells = [
    ...sheet.stored.shows.map((shown) => {
      const value = sheet.text(shown, sheet.firstOfLine[line]);
      return el("td", { "data-column": "facet:" + shown }, shown === "severity" || shown === "outcome" ? badge(value) : text(value));
    }),
    ...sides.map((side) => sideCell(table, sheet.sides.values[side], own.get(side) ?? [])),
  ];
  const row = el("tr.row", {}, el("td.name", {}, toggle), cells);
  const opened = el("tr.opened", { hidden: "" });
  /** @param {boolean} open */
  const show = async (open) => {
    toggle.setAttribute("aria-expanded", String(open));
    if (open && !opened.firstChild) fill(opened, el("td", { colspan: cells.length + 1 }, await openedView(matched, line, termsOf(state.search))));
    opened.hidden = toggle.ariaExpanded !== "true";
    revealFound(opened);
  };
  row.addEventListener("click", async (event) => {
    if (event.detail > 0 && !getSelection()?.isCollapsed) return; // the reader is selecting a name
    const open = toggle.ariaExpanded !== "true";
    state.open = state.open.filter((other) => other !== key).concat(open ? [key] : []);
    remember();
    await show(open);
    // What was opened comes into view, but never so far that its line leaves it.
    if (open) opened.scrollIntoView({ block: "nearest" });
    row.scrollIntoView({ block: "nearest" });
  });
  return { nodes: [row, opened], ready: state.open.includes(key) || matched.lines.length === 1 ? show(true) : null };
}

/**
 * drawTable is done once the lines that are open have their details.
 * @param {Table} table
 * @param {number[]} lines
 */
export async function drawTable(table, lines) {
  const { sheet, sides } = table.matched;
  const element = /** @type {HTMLTableElement} */ (byId("table"));
  element.classList.toggle("wrapped", sides.length > mostColumns);
  element.dataset.sides = String(sides.length);
  fill(/** @type {HTMLElement} */ (element.tHead), el("tr", {},
    heading(table, "line", sheet.stored.noun),
    sheet.stored.shows.map((key) => heading(table, "facet:" + key, titleOf(key))),
    sides.map((side) => heading(table, "side:" + sheet.sides.values[side], breakable(sheet.sides.values[side])))));
  const views = lines.map((line) => lineView(table, line));
  fill(element.tBodies[0], views.map((view) => view.nodes));
  await Promise.all(views.map((view) => view.ready));
}
