// An opened line: each role's run, side by side.

import { contentView, revealFound } from "./blocks.js";
import { el, fill, plain, text } from "./dom.js";
import { amount, badge, rankOf, titleOf, valueOf, words } from "./format.js";

/** @typedef {import("./model.js").Sheet} Sheet */
/** @typedef {import("./filter.js").Matched} Matched */

/** The table, a run's heading or its menu says these already. */
const saidElsewhere = ["side", "role", "evidence", "name", "case_name", "repetition", "attempt", "superseded", "alone", "outcome", "class", "message",
  "severity", "rule", "task", "sample", "model", "tag.testcase", "tag.cwe", "tag.tool"];

/**
 * bySide splits a line's rows, in the order of the sheet's columns.
 * @param {Sheet} sheet
 * @param {number} line
 */
export function bySide(sheet, line) {
  /** @type {Map<number, number[]>} */
  const sides = new Map();
  for (const row of sheet.rowsOf(line)) {
    const side = sheet.sides.codes[row];
    sides.get(side)?.push(row) ?? sides.set(side, [row]);
  }
  return new Map([...sides].sort(([a], [b]) => a - b));
}

/**
 * mostTelling picks the row that asks most for attention, among those that match if any does.
 * @param {Matched} matched
 * @param {number[]} rows
 */
export function mostTelling({ sheet, matches }, rows) {
  const status = sheet.facets.has("status") ? "status" : sheet.stored.badge;
  /** @param {number} row */
  const urgency = (row) => (matches[row] ? 0 : 2000) + (sheet.counts(row) ? 0 : 1000) + rankOf(sheet.text(status, row));
  return rows.reduce((best, row) => (urgency(row) < urgency(best) ? row : best));
}

/** @type {(sheet: Sheet, row: number) => string} */
function runName(sheet, row) {
  const input = sheet.text("case_name", row).slice(sheet.text("name", row).length + 1);
  let name = `run ${sheet.text("repetition", row)}`;
  if (sheet.facets.has("epoch")) name = `${sheet.text("scorer", row) || "no scorer"}, ${name}, epoch ${sheet.text("epoch", row)}`;
  else if (sheet.stored.line === "name") name = `input ${input || sheet.text("case_name", row)}`;
  const value = sheet.measures.get(sheet.stored.measure)?.values[row];
  const verdict = words(sheet.text("status", row) || sheet.text(sheet.stored.badge, row));
  return `${name}: ${verdict}${value == null ? "" : ", " + amount(sheet.stored.measure, value)}${sheet.counts(row) ? "" : " (superseded)"}`;
}

/** @type {(name: string, value: string | number | undefined) => Child} */
const factView = (name, value) => value != null && value !== "" && el("span", {}, text(name), " ", el("b", {}, text(String(value))));

/**
 * @param {Sheet} sheet
 * @param {number} row
 * @param {RegExp[]} terms
 * @returns {Promise<Child>}
 */
async function rowView(sheet, row, terms) {
  const details = await sheet.details(row);
  const facets = sheet.stored.facets.filter(({ key }) => !saidElsewhere.includes(key) && key !== sheet.stored.badge);
  return [
    !sheet.counts(row) && el("p.notice", { "data-tone": "warn" }, "A later attempt superseded this one, so it does not count."),
    el("p.line.measures", {},
      facets.map(({ key }) => factView(key === "cwe" ? "weakness" : titleOf(key), valueOf(key, sheet.text(key, row)))),
      factView("exit code", details.exit),
      factView("signal", details.signal),
      sheet.stored.measures.map(({ key, values }) => values[row] != null && factView(titleOf(key), amount(key, values[row]))),
      factView("started", details.started)),
    contentView(details, terms),
  ];
}

/**
 * @param {Matched} matched
 * @param {number[]} rows of one side
 * @param {RegExp[]} terms
 */
async function sideView(matched, rows, terms) {
  const { sheet } = matched;
  const first = mostTelling(matched, rows);
  const side = sheet.text(sheet.sides.key, first);
  const [verdict, body] = [el("span"), el("div.stacked")];
  /** @param {number} row */
  const show = async (row) => {
    fill(body, await rowView(sheet, row, terms));
    fill(verdict, badge(sheet.text(sheet.stored.badge, row) || sheet.text("status", row)));
    revealFound(body);
  };
  const options = rows.map((row) => el("option", { value: row, selected: row === first ? "" : null }, plain(runName(sheet, row))));
  const menu = /** @type {HTMLSelectElement} */ (el("select", { "aria-label": `Which run of ${plain(side)}` }, options));
  menu.addEventListener("change", () => show(Number(menu.value)));
  await show(first);
  return el("div.side.stacked", {}, side && el("p.line.heading", {}, el("b", {}, text(side)), verdict, rows.length > 1 && menu), body);
}

/**
 * @param {Matched} matched
 * @param {number} line
 * @param {RegExp[]} terms
 */
export async function openedView(matched, line, terms) {
  const shown = [...bySide(matched.sheet, line)].filter(([side]) => side === 0 || matched.sides.includes(side));
  return el("div.sides", {}, await Promise.all(shown.map(([, rows]) => sideView(matched, rows, terms))));
}
