// The table. It holds an index of all rows, and draws one page of them.

const pageSize = 50;
const byId = (id) => document.getElementById(id);
const table = byId("table");
const body = table.tBodies[0];
const audit = kind === "audit";

// Digits are padded so that case-2 sorts before case-10.
const natural = (name) => name.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(12, "0"));
const columns = [
  { key: "name", title: audit ? "Place" : "Case", order: natural },
  { key: "role", title: "Role", all: "roles", order: natural },
  { key: "group", title: audit ? "Rule" : "Group", all: audit ? "rules" : "groups", order: natural },
  { key: "severity", title: "Severity", all: "severities", order: rankOf, show: badge },
  { key: "status", title: "Status", all: "statuses", order: rankOf, show: badge },
  { key: "class", title: "Class", all: "classes", order: rankOf, show: badge },
  { key: "reason", title: "Reason", order: natural, show: (reason) => text(words(reason)) },
  { key: "gist", title: "Message", order: natural },
  { key: "elapsed", title: "Time", order: (ns) => ns ?? -1, show: duration },
];

const rows = [];
const state = { filters: new Map(), sort: null, descending: false, page: 0, open: new Set(), ordered: [], shown: [], columns: [] };

// Loading gives way to the browser now and then, so the page answers however many rows there are.
async function loadIndex() {
  let since = performance.now();
  for (const index of document.querySelectorAll("script.index")) {
    const chunk = { element: index.nextElementSibling, first: rows.length };
    for (const [name, role, status, reason, pairClass, group, severity, elapsed, gist] of JSON.parse(index.textContent)) {
      rows.push({ at: rows.length, chunk, name, role, status, reason, class: pairClass, group, severity, elapsed, gist });
    }
    index.remove();
    if (performance.now() - since > 40) {
      byId("count").textContent = `Loading: ${number(rows.length)} rows so far`;
      await new Promise((resolve) => setTimeout(resolve));
      since = performance.now();
    }
  }
}

async function decode({ type, textContent }) {
  if (type === "application/json") return JSON.parse(textContent);
  return new Response(new Blob([fromBase64(textContent)]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function stored(row) {
  const chunk = await (row.chunk.decoded ??= decode(row.chunk.element));
  const [record, expected, detail] = chunk.rows[row.at - row.chunk.first].map((position) => chunk.values[position]);
  return { row, record, expected, detail };
}

// partnersOf finds the same case in other roles, which a trial lists next to it. Classed rows come in pairs.
function partnersOf(row) {
  const near = row.class ? [rows[row.at ^ 1]] : rows.slice(Math.max(row.at - 3, 0), row.at + 4);
  return near.filter((other) => other?.name === row.name && other.role !== row.role);
}

// Unsorted, the rows that ask for attention come first.
const attention = (row) => (row.class ? rankOf(row.class) : 0) * 1e4 + rankOf(row.status) * 100 + rankOf(row.severity);

function sort() {
  const column = state.sort;
  const keys = rows.map(column ? (row) => column.order(row[column.key]) : attention);
  const sign = state.descending ? -1 : 1;
  state.ordered = rows.toSorted((a, b) => (keys[a.at] < keys[b.at] ? -sign : keys[a.at] > keys[b.at] ? sign : 0));
  for (const { heading } of state.columns) heading.removeAttribute("aria-sort");
  column?.heading.setAttribute("aria-sort", state.descending ? "descending" : "ascending");
  filter();
}

function filter() {
  const terms = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const filters = [...state.filters];
  const haystack = (row) => (row.haystack ??= [row.name, row.role, row.group, row.status, row.reason, row.class, row.gist].join("\n").toLowerCase());
  state.shown = state.ordered.filter((row) => filters.every(([key, value]) => row[key] === value) && terms.every((term) => haystack(row).includes(term)));
  for (const { key, select } of state.columns) {
    if (select) select.value = state.filters.get(key) ?? "";
  }
  for (const button of document.querySelectorAll("[data-facet]")) {
    button.setAttribute("aria-pressed", state.filters.get(button.dataset.facet) === button.dataset.value);
  }
  byId("clear").hidden = terms.length + filters.length === 0;
  turnTo(0);
}

function setFilter(key, value) {
  if (value) state.filters.set(key, value);
  else state.filters.delete(key);
  filter();
}

function turnTo(page) {
  const pages = Math.max(Math.ceil(state.shown.length / pageSize), 1);
  state.page = Math.min(Math.max(Math.trunc(page) || 0, 0), pages - 1);
  const first = state.page * pageSize;
  const drawn = state.shown.slice(first, first + pageSize);
  body.replaceChildren();
  drawn.forEach(drawRow);
  const among = state.shown.length < rows.length ? ` that match, among ${number(rows.length)}` : "";
  byId("count").textContent = drawn.length
    ? `${number(first + 1)} to ${number(first + drawn.length)} of ${number(state.shown.length)}${among}`
    : rows.length ? "No row matches." : "There are none.";
  byId("pager").hidden = pages === 1;
  byId("page").value = state.page + 1;
  byId("pages").textContent = number(pages);
  byId("previous").setAttribute("aria-disabled", state.page === 0);
  byId("next").setAttribute("aria-disabled", state.page === pages - 1);
}

const breakable = (name) => name.split(/(?<=[_/])(?=[^_])/).map((piece) => [text(piece), el("wbr")]);

function drawRow(row) {
  const button = el("button", { type: "button", "aria-expanded": false }, el("span", breakable(row.name)));
  const cell = ({ key, show = text }) => el(`td.${key}`, key === "name" ? button : show(row[key]));
  const line = body.appendChild(el("tr.row", state.columns.map(cell)));
  const opened = el("tr.opened");
  const setOpen = async (open) => {
    button.setAttribute("aria-expanded", open);
    state.open[open ? "add" : "delete"](row);
    if (!open) return opened.remove();
    line.after(opened);
    const [own, ...partners] = await Promise.all([row, ...partnersOf(row)].map(stored));
    opened.replaceChildren(el("td", { colspan: state.columns.length }, detailView(row, own, partners)));
  };
  line.addEventListener("click", (event) => {
    if (event.detail > 0 && !getSelection().isCollapsed) return; // the reader is selecting a name
    setOpen(!state.open.has(row));
    if (state.open.has(row)) history.replaceState(null, "", `#row-${row.at + 1}`);
  });
  if (state.open.has(row)) setOpen(true);
}

function addColumn(column) {
  const button = el("button", { type: "button" }, column.title);
  button.addEventListener("click", () => {
    const again = state.sort === column;
    [state.sort, state.descending] = again && state.descending ? [null, false] : [column, again];
    sort();
  });
  column.heading = table.tHead.rows[0].appendChild(el(`th.${column.key}`, { scope: "col" }, button));
  if (!column.all) return;
  const values = [...new Set(rows.map((row) => row[column.key]))].filter(Boolean);
  values.sort((a, b) => (column.order(a) < column.order(b) ? -1 : 1));
  const options = values.map((value) => el("option", { value }, column.show ? words(value) : text(value)));
  column.select = el("select", { "aria-label": column.title }, el("option", { value: "" }, `All ${column.all}`), options);
  column.select.addEventListener("change", () => setFilter(column.key, column.select.value));
  byId("clear").before(column.select);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const buttons = () => [...body.querySelectorAll(".row button")];
  const at = buttons().indexOf(event.target);
  const turn = (step, land) => {
    const before = state.page;
    turnTo(before + step);
    buttons().at(state.page === before ? at : land)?.focus();
  };
  const move = (step) => (buttons()[at + step] ? buttons()[at + step].focus() : turn(step, step > 0 ? 0 : -1));
  let keys = { "/": () => byId("search").focus() };
  if (event.target.matches("input, select")) keys = event.target.id === "search" ? { ArrowDown: () => buttons()[0]?.focus() } : {};
  if (at >= 0) {
    Object.assign(keys, {
      ArrowDown: () => move(1), ArrowUp: () => move(-1), ArrowRight: () => turn(1, 0), ArrowLeft: () => turn(-1, 0),
      Escape: () => event.target.ariaExpanded === "true" && event.target.click(),
    });
  }
  if (Object.hasOwn(keys, event.key)) {
    event.preventDefault();
    keys[event.key]();
  }
}

function listen() {
  byId("search").addEventListener("input", filter);
  byId("clear").addEventListener("click", () => {
    byId("search").value = "";
    byId("search").focus();
    state.filters.clear();
    filter();
  });
  for (const [id, page] of [["previous", () => state.page - 1], ["next", () => state.page + 1], ["page", () => byId("page").value - 1]]) {
    byId(id).addEventListener(id === "page" ? "change" : "click", () => {
      turnTo(page());
      byId("verdicts").scrollIntoView();
    });
  }
  for (const button of document.querySelectorAll("[data-facet]")) {
    button.addEventListener("click", () => {
      setFilter(button.dataset.facet, button.ariaPressed === "true" ? "" : button.dataset.value);
      byId("filters").scrollIntoView({ block: "nearest" });
    });
  }
  document.addEventListener("keydown", onKey);
}

function offerThemes() {
  const themes = ["auto", "light", "dark"];
  const choose = (theme) => (byId("theme").textContent = `Theme: ${(document.documentElement.dataset.theme = theme)}`);
  byId("theme").addEventListener("click", () => choose(themes[(themes.indexOf(document.documentElement.dataset.theme) + 1) % themes.length]));
  byId("theme").hidden = false;
  choose("auto");
}

// The row that the address names is opened, or else the first.
function openFirst() {
  const linked = rows[Number(location.hash.match(/^#row-(\d+)$/)?.[1]) - 1];
  const row = linked ?? state.shown[0];
  const position = state.shown.indexOf(row);
  state.open.add(row);
  turnTo(position / pageSize);
  if (linked) body.querySelectorAll(".row button")[position % pageSize].focus();
}

offerThemes();
await loadIndex();
// A finding's line has its message, and an execution's its reason. Empty columns stay out.
const leftOut = audit ? ["role", "reason"] : ["gist"];
state.columns = columns.filter(({ key }) => !leftOut.includes(key) && rows.some((row) => row[key] != null && row[key] !== ""));
state.columns.forEach(addColumn);
listen();
sort();
openFirst();
table.removeAttribute("aria-busy");
