// What the reader has chosen, as the page's address holds it: #rows&in=SHEET&f.status=timeout&q=WORDS

/** @returns {State} */
export const emptyState = () => ({ sheet: "", behind: "", filters: new Map(), search: "", sort: "", descending: false, measure: "", page: 0, open: [] });

/**
 * readState gives null for an address that leads elsewhere than to the rows.
 * @param {string} hash
 */
export function readState(hash) {
  if (!/^#rows(&|$)/.test(hash)) return null;
  const given = new URLSearchParams(hash.slice(1));
  /** @param {string} name */
  const one = (name) => given.get(name) ?? "";
  /** @type {State} */
  const state = {
    sheet: one("in"), behind: one("behind"), filters: new Map(), search: one("q"), sort: one("sort"), descending: given.has("down"),
    measure: one("show"), page: Math.max(Math.trunc(Number(one("page"))) - 1 || 0, 0), open: given.getAll("open"),
  };
  for (const name of given.keys()) {
    if (name.startsWith("f.")) state.filters.set(name.slice(2), given.getAll(name));
  }
  return state;
}

/** @param {State} state */
export function writeState(state) {
  const named = { in: state.sheet, behind: state.behind, q: state.search, sort: state.sort, down: state.descending && "1", show: state.measure, page: state.page && state.page + 1 };
  const pairs = [
    ...Object.entries(named).filter(([, value]) => value).map(([name, value]) => [name, String(value)]),
    ...[...state.filters].flatMap(([key, values]) => values.map((value) => ["f." + key, value])),
    ...state.open.map((line) => ["open", line]),
  ];
  return pairs.length ? "#rows&" + new URLSearchParams(pairs) : "#rows";
}
