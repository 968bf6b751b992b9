// What stands above the table: the number in question, the sheets, the menus, and the filters in words.

import { button, byId, el, fill, plain, text } from "./dom.js";
import { natural } from "./filter.js";
import { counted, number, rankOf, titleOf, valueOf, worded } from "./format.js";

/** @typedef {import("./table.js").Table} Table */
/** @typedef {import("./filter.js").Matched} Matched */

/** A facet with more values than this has no menu. The search finds them. */
const mostOptions = 200;
const withoutMenu = ["side", "name", "case_name", "id", "message", "sample", "repetition", "attempt", "alone", "tag.testcase", "tag.version"];
const firstMenus = ["outcome", "severity", "evidence", "role", "status", "reason"];

/**
 * @param {string} label
 * @param {[value: string, title: string][]} options
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
function menu(label, options, chosen, choose) {
  const select = /** @type {HTMLSelectElement} */ (el("select", { "aria-label": plain(label), "data-focus": "menu " + label },
    options.map(([value, title]) => el("option", { value }, plain(title)))));
  select.value = chosen;
  select.addEventListener("change", () => choose(select.value));
  return select;
}

/**
 * @param {Table} table
 * @param {string} key
 * @param {string[]} values none to drop the filter
 */
function setFilter({ state, change }, key, values) {
  const filters = new Map(state.filters).set(key, values);
  if (values.length === 0) filters.delete(key);
  change({ filters, page: 0 });
}

/**
 * @param {Table} table
 * @param {Facet} facet
 */
function facetMenu(table, { key, values, codes }) {
  const { sheet } = table.matched;
  const tellsApart = values.length > 2 || (values.length === 2 && codes.includes(0));
  // An outcome says what a class does, in the trial's own words. Where cells show the status, that says it too.
  const saidTwice = key === (sheet.stored.badge === "outcome" ? "class" : "outcome");
  if (withoutMenu.includes(key) || saidTwice || !tellsApart || values.length > mostOptions) return null;
  /** @param {string} value */
  const order = (value) => (worded.includes(key) || key === "severity" ? String(rankOf(value)).padStart(3) : "") + natural(value);
  const listed = key === "role" || key === "evidence" ? values.slice(1) : values.slice(1).sort((a, b) => (order(a) < order(b) ? -1 : 1));
  const chosen = table.state.filters.get(key) ?? [];
  /** @type {[string, string][]} */
  const options = [["", key === "superseded" ? "runs that count" : `any ${titleOf(key)}`]];
  for (const value of listed) options.push([value, key === "superseded" ? "superseded runs" : valueOf(key, value)]);
  return menu(titleOf(key), options, chosen.length === 1 && listed.includes(chosen[0]) ? chosen[0] : "", (value) => setFilter(table, key, value ? [value] : []));
}

/** @param {Table} table */
function drawMenus(table) {
  const { facets, measures } = table.matched.sheet.stored;
  /** @param {Facet} facet */
  const place = ({ key }) => (firstMenus.includes(key) ? firstMenus.indexOf(key) : firstMenus.length);
  fill(byId("menus"),
    facets.toSorted((a, b) => place(a) - place(b)).map((facet) => facetMenu(table, facet)),
    measures.length > 1 && menu("What cells show", measures.map(({ key }) => [key, `show ${titleOf(key)}`]), table.measure, (measure) => table.change({ measure })));
}

/**
 * drawChips names every filter, on paper too.
 * @param {Table} table
 */
function drawChips(table) {
  const { state, change } = table;
  /** @type {(words: string, drop: () => void) => HTMLElement} */
  const chip = (words, drop) => button("button.chip", { title: "Drop this filter" }, drop, text(words));
  const chips = [
    state.behind && chip(`behind ${state.behind}`, () => change({ behind: "", page: 0 })),
    ...Array.from(state.filters, ([key, values]) =>
      chip(`${titleOf(key)}: ${values.map((value) => valueOf(key, value) || "none").join(" or ")}`, () => setFilter(table, key, []))),
    state.search.trim() && chip(`search: ${state.search}`, () => change({ search: "", page: 0 })),
  ].filter(Boolean);
  const clear = button("button.clear", { id: "clear" }, () => change({ behind: "", filters: new Map(), search: "", page: 0 }), "Clear filters");
  fill(byId("chips"), chips, chips.length > 0 && clear);
}

/**
 * drawBehind copies what the page says of a number to where its rows are.
 * @param {State} state
 * @param {RowSet[] | undefined} sets
 */
function drawBehind(state, sets) {
  const about = sets && /** @type {HTMLElement | undefined} */ (document.getElementById("about-" + state.behind)?.cloneNode(true));
  about?.removeAttribute("id");
  byId("behind").hidden = !about;
  fill(byId("behind"), about, sets?.map((set) => set.problem && el("p", {}, text(set.problem))));
}

/**
 * @param {Table} table
 * @param {Matched[]} all for each sheet
 * @param {RowSet[] | undefined} sets
 */
export function drawControls(table, all, sets) {
  const { state, change, matched } = table;
  const { noun } = matched.sheet.stored;
  byId("rows-title").textContent = noun[0].toUpperCase() + noun.slice(1) + "s";
  byId("sheets").hidden = all.length === 1;
  fill(byId("sheets"), all.map(({ sheet, lines }) => {
    // A filter on a column that the other sheet lacks would leave it empty.
    const filters = new Map([...state.filters].filter(([key]) => key !== "evidence" && key !== "side" && sheet.facets.has(key) && lines.length > 0));
    const choose = () => change({ sheet: sheet.stored.name, filters, behind: lines.length > 0 ? state.behind : "", sort: "", page: 0, open: [] });
    return button("button", { "aria-pressed": sheet === matched.sheet, "data-focus": "sheet " + sheet.position }, choose,
      text(sheet.stored.title), lines.length > 0 && el("span.soft", {}, " ", number(lines.length)));
  }));
  drawBehind(state, sets);
  drawMenus(table);
  drawChips(table);
}

/**
 * countText says how many lines are shown, of how many.
 * @param {Matched} matched
 * @param {number} first
 * @param {number} drawn
 */
export function countText({ sheet, lines, rows }, first, drawn) {
  const { noun, row_noun: rowNoun, order } = sheet.stored;
  if (lines.length === 0) return order.length ? `No ${noun} matches, of ${number(order.length)}.` : "There are none.";
  const all = lines.length < order.length ? `${number(lines.length)} of ${counted(order.length, noun)}` : counted(order.length, noun);
  const runs = rowNoun === noun ? "" : `, ${counted(rows, rowNoun)}`;
  return all + runs + (drawn < lines.length ? `. Showing ${number(first + 1)} to ${number(first + drawn)}.` : ".");
}
