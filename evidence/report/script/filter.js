// Which rows match what the reader has chosen, and in what order their lines stand.

import { rankOf } from "./format.js";
import { bytesOf } from "./model.js";
import { keepFound, termsOf } from "./search.js";

/** @typedef {import("./model.js").Sheet} Sheet */
/** @typedef {{ sheet: Sheet, matches: Uint8Array, rows: number, lines: number[], sides: number[] }} Matched */

/** With more roles than this there is no room for columns, and each cell names its role. */
export const mostColumns = 6;

/**
 * A query spells a tag that is a number in its own way, so numbers are also compared as such.
 * @type {(wanted: string[]) => (value: string) => boolean}
 */
const among = (wanted) => (value) => wanted.some((one) => one === value || (one !== "" && value !== "" && Number(one) === Number(value)));

/**
 * @param {Sheet} sheet
 * @param {string} key
 * @param {string[]} wanted
 * @param {Uint8Array} matches
 */
function keepEqual(sheet, key, wanted, matches) {
  const facet = sheet.facets.get(key);
  if (facet) {
    const exact = facet.values.map((value) => wanted.includes(value));
    const hits = exact.includes(true) || !key.startsWith("tag.") ? exact : facet.values.map(among(wanted));
    for (let row = 0; row < matches.length; row++) matches[row] &= Number(hits[facet.codes[row]]);
    return;
  }
  const values = sheet.measures.get(key)?.values ?? [];
  const numbers = wanted.map(Number);
  for (let row = 0; row < matches.length; row++) matches[row] &= Number(numbers.includes(values[row] ?? Infinity));
}

/**
 * startingRows are those behind a number, or else those that count. Superseded rows match only when asked for.
 * @param {Sheet} sheet
 * @param {State} state
 * @param {RowSet[] | undefined} sets
 */
function startingRows(sheet, state, sets) {
  const matches = new Uint8Array(sheet.stored.length);
  if (!sets) return matches.map((_, row) => Number(state.filters.has("superseded") || sheet.counts(row)));
  for (const set of sets) {
    const bits = bytesOf(set.bits[sheet.position] ?? "");
    for (let row = 0; row < matches.length && bits.length > 0; row++) matches[row] |= (bits[row >> 3] >> (row & 7)) & 1;
  }
  return matches;
}

/**
 * match gives the lines that have a matching row, those that ask for attention first.
 * @param {Sheet} sheet
 * @param {State} state
 * @param {RowSet[] | undefined} sets
 * @returns {Matched}
 */
export function match(sheet, state, sets) {
  const matches = startingRows(sheet, state, sets);
  for (const [key, wanted] of state.filters) keepEqual(sheet, key, wanted, matches);
  for (const term of termsOf(state.search)) keepFound(sheet, term, matches);
  const hasMatch = new Uint8Array(sheet.lines.values.length);
  const sideHasMatch = new Uint8Array(sheet.sides.values.length);
  let rows = 0;
  for (let row = 0; row < matches.length; row++) {
    hasMatch[sheet.lines.codes[row]] |= matches[row];
    sideHasMatch[sheet.sides.codes[row]] |= matches[row];
    rows += matches[row];
  }
  // A few roles always stand side by side. Of many, those with no match make way.
  const all = [...sheet.sides.values.keys()].slice(1);
  const sides = all.length > mostColumns ? all.filter((side) => sideHasMatch[side]) : all;
  const lines = sheet.stored.order.filter((line) => hasMatch[line]);
  return { sheet, matches, rows, sides, lines: sides.length < all.length ? byAttention(sheet, matches, lines) : lines };
}

/**
 * byAttention orders lines by their matching rows alone. The sheet's own order also weighs roles that are not shown.
 * @param {Sheet} sheet
 * @param {Uint8Array} matches
 * @param {number[]} lines
 */
function byAttention(sheet, matches, lines) {
  const { values, codes } = /** @type {Facet} */ (sheet.facets.get(sheet.stored.badge));
  const ranks = values.map(rankOf);
  const least = new Float64Array(sheet.lines.values.length).fill(Infinity);
  for (let row = 0; row < matches.length; row++) {
    const line = sheet.lines.codes[row];
    if (matches[row]) least[line] = Math.min(least[line], ranks[codes[row]]);
  }
  return lines.sort((a, b) => least[a] - least[b]);
}

/**
 * Digits are padded so that case-2 sorts before case-10.
 * @param {string} name
 */
export const natural = (name) => name.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(12, "0"));

/**
 * @param {Sheet} sheet
 * @param {string} sort
 * @param {string} measure
 * @returns {(line: number) => string | number | null}
 */
function sortKey(sheet, sort, measure) {
  const name = sort.slice(sort.indexOf(":") + 1);
  if (sort.startsWith("side:")) return (line) => sheet.median(measure, sheet.rowsOf(line).filter((row) => sheet.text(sheet.sides.key, row) === name));
  if (!sort.startsWith("facet:")) return (line) => natural(sheet.nameOf(line));
  const order = name === "severity" || name === "outcome" ? rankOf : natural;
  return (line) => order(sheet.text(name, sheet.firstOfLine[line]));
}

/** The last order is kept, since the reader filters more often than sorts. */
const lastOrder = { of: "", /** @type {number[]} */ lines: [] };

/**
 * sorted puts the lines that have no value last, either way.
 * @param {Matched} matched
 * @param {State} state
 * @param {string} measure
 */
export function sorted({ sheet, lines }, { sort, descending }, measure) {
  if (!sort) return lines;
  const of = JSON.stringify([sheet.position, sort, descending, measure]);
  if (lastOrder.of !== of) {
    const keyOf = sortKey(sheet, sort, measure);
    const keyed = sheet.stored.order.map((line) => ({ line, key: keyOf(line) }));
    const sign = descending ? -1 : 1;
    keyed.sort(({ key: a }, { key: b }) => (a === null || b === null ? Number(a === null) - Number(b === null) : sign * (Number(a > b) - Number(a < b))));
    Object.assign(lastOrder, { of, lines: keyed.map(({ line }) => line) });
  }
  const shown = new Uint8Array(sheet.lines.values.length);
  for (const line of lines) shown[line] = 1;
  return lastOrder.lines.filter((line) => shown[line]);
}
