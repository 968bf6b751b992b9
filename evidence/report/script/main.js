// Starts the page. The Go side joins all the modules into one script, and calls main at its end.

import { chartTarget } from "./charts.js";
import { byId, inputById } from "./dom.js";
import { learnOutcomes } from "./format.js";
import { onKey } from "./keys.js";
import { unpack } from "./model.js";
import { readState } from "./state.js";
import { View } from "./view.js";

function offerThemes() {
  const themes = ["auto", "light", "dark"];
  const { dataset } = document.documentElement;
  /** @param {string} theme */
  const choose = (theme) => (byId("theme").textContent = `Theme: ${(dataset.theme = theme)}`);
  byId("theme").addEventListener("click", () => choose(themes[(themes.indexOf(dataset.theme ?? "") + 1) % themes.length]));
  byId("theme").hidden = false;
  choose("auto");
}

/**
 * follow shows the rows that the address names, if it names any, and brings them into view.
 * @param {View} view
 */
async function follow(view) {
  const state = readState(location.hash);
  if (!state) return false;
  view.state = state;
  await view.draw();
  byId("rows").focus({ preventScroll: true });
  byId("rows").scrollIntoView();
  // A line that the address opens may be far down.
  const opened = byId("table").querySelector('[aria-expanded="true"]');
  if (opened && opened.getBoundingClientRect().top > innerHeight / 2) opened.scrollIntoView();
  return true;
}

/** @param {View} view */
function listen(view) {
  addEventListener("hashchange", () => follow(view));
  document.addEventListener("click", (event) => {
    const inChart = chartTarget(event);
    const address = inChart ?? /** @type {Element} */ (event.target).closest("a")?.getAttribute("href");
    if (address === location.hash) follow(view); // the browser would do nothing
    else if (inChart) location.hash = inChart;
  });
  document.addEventListener("keydown", (event) => onKey(event, (step, land) => view.turn(view.state.page + step, land)));
  byId("search").addEventListener("focus", () => view.prepareSearch());
  byId("search").addEventListener("input", () => view.change({ search: inputById("search").value, page: 0 }));
  byId("previous").addEventListener("click", () => view.turn(view.state.page - 1, 0));
  byId("next").addEventListener("click", () => view.turn(view.state.page + 1, 0));
  byId("page").addEventListener("change", () => view.turn(Math.min(Math.trunc(Number(inputById("page").value)), view.pages) - 1, 0));
}

export async function main() {
  offerThemes();
  const index = /** @type {Index} */ (await unpack(byId("index")));
  if (index.sheets.length === 0) return;
  learnOutcomes(index.outcomes);
  const view = new View(index);
  listen(view);
  if (!(await follow(view))) await view.draw();
}
