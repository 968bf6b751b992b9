// Keeps the rows, the controls and the address in step with what the reader has chosen.

import { countText, drawControls } from "./controls.js";
import { byId, inputById } from "./dom.js";
import { match, sorted } from "./filter.js";
import { number } from "./format.js";
import { bringFocus, lineButtons } from "./keys.js";
import { Sheet } from "./model.js";
import { hasOutput, prepareOutput } from "./search.js";
import { emptyState, writeState } from "./state.js";
import { drawTable } from "./table.js";

const pageSize = 50;

/**
 * chooseSheet takes the one that is named, or else the first with a match. Of an evaluation, samples come before runs.
 * @param {import("./filter.js").Matched[]} all
 * @param {State} state
 */
function chooseSheet(all, state) {
  const found = all.filter(({ rows }) => rows > 0);
  const leading = state.filters.size === 0 ? found.find(({ sheet }) => sheet.stored.leads) : undefined;
  return all.find(({ sheet }) => sheet.stored.name === state.sheet) ?? leading ?? found[0] ?? all[0];
}

export class View {
  /** @param {Index} index */
  constructor(index) {
    this.sheets = index.sheets.map((stored, position) => new Sheet(stored, position));
    this.selections = index.selections;
    this.state = emptyState();
    this.shown = this.sheets[0];
    this.pages = 1;
    this.draws = 0;
  }

  /** remember puts the state into the address, so that it lasts through a reload and can be shared. */
  remember() {
    history.replaceState(null, "", writeState(this.state));
  }

  /**
   * change keeps the focus on the control that had it, which is drawn anew.
   * @param {Partial<State>} changed
   */
  async change(changed) {
    const focused = /** @type {HTMLElement | null} */ (document.activeElement);
    this.state = { ...this.state, sheet: this.sheets.length > 1 ? this.shown.stored.name : "", ...changed };
    const drawn = this.draw();
    this.remember();
    if (focused && !focused.isConnected) {
      const controls = /** @type {NodeListOf<HTMLElement>} */ (byId("rows").querySelectorAll("[data-focus]"));
      ([...controls].find((control) => control.dataset.focus === focused.dataset.focus) ?? byId("rows")).focus({ preventScroll: true });
    }
    await drawn;
  }

  /**
   * turn shows another page from its top, with the focus on one of its lines.
   * @param {number} page
   * @param {number} land
   */
  turn(page, land) {
    if (!(page >= 0 && page < this.pages) || page === this.state.page) return;
    this.change({ page });
    byId("count").scrollIntoView();
    bringFocus(lineButtons().at(land));
  }

  /** draw shows the rows at once. It is done when the open lines have their details, and the output has been searched. */
  async draw() {
    const { state } = this;
    const turn = ++this.draws;
    const { sets, behind } = this.selections;
    const rowSets = Object.hasOwn(behind, state.behind) ? behind[state.behind].map((at) => sets[at]) : undefined;
    const all = this.sheets.map((sheet) => match(sheet, state, rowSets));
    const matched = chooseSheet(all, state);
    const sheet = (this.shown = matched.sheet);
    const measure = sheet.measures.has(state.measure) ? state.measure : sheet.stored.measure;
    const table = { matched, state, measure, change: this.change.bind(this), remember: this.remember.bind(this) };
    const searching = state.search.trim() !== "" && !this.sheets.every(hasOutput);

    this.pages = Math.max(Math.ceil(matched.lines.length / pageSize), 1);
    state.page = Math.min(state.page, this.pages - 1);
    const lines = sorted(matched, state, measure).slice(state.page * pageSize, (state.page + 1) * pageSize);
    byId("rows").setAttribute("aria-busy", "true");
    byId("count").textContent = searching ? "Searching the output…" : countText(matched, state.page * pageSize, lines.length);
    if (inputById("search").value !== state.search) inputById("search").value = state.search;
    drawControls(table, all, rowSets);
    this.drawPager();
    await drawTable(table, lines);

    if (searching) await this.prepareSearch();
    if (turn !== this.draws) return;
    if (searching) await this.change({ sheet: state.sheet });
    else byId("rows").removeAttribute("aria-busy");
  }

  prepareSearch() {
    return Promise.all(this.sheets.map(prepareOutput));
  }

  drawPager() {
    const { page } = this.state;
    byId("pager").hidden = this.pages === 1;
    inputById("page").value = String(page + 1);
    byId("pages").textContent = number(this.pages);
    byId("previous").setAttribute("aria-disabled", String(page === 0));
    byId("next").setAttribute("aria-disabled", String(page === this.pages - 1));
  }
}
