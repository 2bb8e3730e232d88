// The table of all functions.
import { button, byId, fill, find, make, nameElement, withBar, withRole } from "./dom.js";
import { formatCount, formatShare } from "./format.js";
import { List } from "./list.js";
import { memo } from "./memo.js";
import { moduleOf } from "./profile.js";
/** @import {Change} from "./address.js" */
/** @import {Figures} from "./figures.js" */
/** @import {Sums} from "./functions.js" */
/** @import {Profile} from "./profile.js" */
/** @import {Scene} from "./scene.js" */

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {(name: number) => number | string} rank the least comes first
 * @property {(name: number) => HTMLElement} cell
 */

/** A value with its share, or a change. @param {Figures} figures @param {number} before @param {number} now @param {number} threshold */
export function figureElement(figures, before, now, threshold) {
  if (!figures.isComparison) {
    const parts = [make("span", "", figures.format(now)), " ", make("span", "share", formatShare(now, figures.whole))];
    return withBar(make("span", now > 0 ? "figure" : "figure faint", ...parts), now, figures.whole);
  }
  const difference = figures.difference(before, now);
  const trend = figures.mayBeNoise(before, now, threshold) ? "noise" : difference > 0 ? "more" : "less";
  const parts = [make("span", "", figures.formatChange(before, now, threshold)), " ", make("span", "share", difference === 0 ? "" : figures.formatGrowth(before, now))];
  return withBar(make("span", `figure ${trend}`, ...parts), Math.abs(difference), figures.wholeFigure);
}

/** @param {Profile} profile @param {Figures} figures @param {Sums} sums @returns {Column[]} */
function columnsOf(profile, figures, sums) {
  const { before, now } = sums;
  const { noun } = profile.about;
  /** @param {"self" | "total"} key @param {string} title @returns {Column} */
  const sum = (key, title) => ({
    key,
    title: figures.isComparison ? `${title} change` : title,
    rank: (name) => -Math.abs(figures.difference(before[key][name], now[key][name])),
    cell: (name) => figureElement(figures, before[key][name], now[key][name], sums.thresholds[key]),
  });
  /** @param {"before" | "now"} key @param {string} title @param {number} factor @returns {Column} */
  const side = (key, title, factor) => ({
    key,
    title,
    rank: (name) => -sums[key].total[name],
    cell: (name) => make("span", "figure", figures.format(sums[key].total[name] * factor)),
  });
  /** @type {Column} */
  const names = { key: "name", title: noun[0].toUpperCase() + noun.slice(1), rank: (name) => profile.names[name].toLowerCase(), cell: (name) => nameElement(profile.names[name]) };
  /** @type {Column} */
  const modules = { key: "module", title: "Module", rank: (name) => moduleOf(profile, name), cell: (name) => make("span", "faint", moduleOf(profile, name)) };
  const both = [sum("self", "Self"), sum("total", "Total")];
  return figures.isComparison ? [...both, side("before", "Base", figures.beforeFactor), side("now", "New", figures.nowFactor), names] : [...both, names, modules];
}

/** Ties go by total. @param {Column[]} columns @param {Sums} sums @param {string} key @param {boolean} isReversed */
function sortRows(columns, sums, key, isReversed) {
  const { rank } = columns.find((column) => column.key === key) ?? columns[0];
  const sign = isReversed ? -1 : 1;
  const [ranks, ties] = [sums.rows.map(rank), sums.rows.map(columns[1].rank).map(Number)];
  const order = [...ranks.keys()].sort((a, b) => (ranks[a] < ranks[b] ? -sign : ranks[a] > ranks[b] ? sign : ties[a] - ties[b]));
  return order.map((index) => sums.rows[index]);
}

/** @param {Profile} profile @param {Change} change @returns {(scene: Scene) => void} */
export function createTable(profile, change) {
  /** @type {Column[]} */
  let columns = [];
  /** @type {number[]} */
  let rows = [];
  const list = new List(byId("rows"), makeRow, (index, isPassing) => change({ chosen: rows[index] }, { replaces: isPassing }));
  const looksThrough = find("looks-through", HTMLInputElement);
  looksThrough.addEventListener("change", () => change({ showsAllFrames: !looksThrough.checked }));
  list.element.addEventListener("click", (event) => {
    const index = list.indexAt(event);
    if (index >= 0) change({ chosen: rows[index] });
  });

  /** @param {number} index */
  function makeRow(index) {
    const cells = columns.map(({ key, cell }) => withRole(make("div", `cell ${key}-column`, cell(rows[index])), "gridcell"));
    const row = withRole(make("div", "row", ...cells), "row");
    row.setAttribute("aria-rowindex", String(index + 2));
    row.setAttribute("aria-selected", String(index === list.current));
    return row;
  }

  const showHeads = memo((/** @type {Column[]} */ columns, /** @type {string} */ sort, /** @type {boolean} */ isReversed) => {
    const focused = document.activeElement?.id;
    const heads = columns.map(({ key, title }) => {
      const control = button("plain", () => change({ sort: key, isReversed: key === sort && !isReversed }), title);
      control.id = `sort-${key}`;
      const head = withRole(make("div", `cell ${key}-column`, control), "columnheader");
      if (key === sort) head.setAttribute("aria-sort", (key === "name" || key === "module") === isReversed ? "descending" : "ascending");
      return head;
    });
    fill(byId("heads"), ...heads);
    if (focused?.startsWith("sort-")) document.getElementById(focused)?.focus();
  });
  const columnsFor = memo(columnsOf);
  const sorted = memo(sortRows);
  const matching = memo((/** @type {number[]} */ all, /** @type {Uint8Array | undefined} */ isMatch) => (isMatch ? all.filter((name) => isMatch[name]) : all));
  const showRows = memo((/** @type {number[]} */ all, /** @type {number} */ current) => list.show(all.length, current));
  let lastChosen = -1;

  return ({ view, figures, sums, matches, zoom }) => {
    columns = columnsFor(profile, figures, sums);
    const old = rows;
    rows = matching(sorted(columns, sums, view.sort, view.isReversed), matches?.isMatch);
    byId("lower").classList.toggle("compares", figures.isComparison);
    byId("grid").setAttribute("aria-rowcount", String(rows.length + 1));
    showHeads(columns, view.sort, view.isReversed);
    if (rows !== old) list.element.scrollTop = 0;
    showRows(rows, rows.indexOf(view.chosen));
    if (view.chosen !== lastChosen && rows === old && list.current >= 0) list.reveal(list.current);
    lastChosen = view.chosen;

    const count = formatCount(sums.rows.length, profile.about.noun);
    byId("table-title").textContent = `${matches ? `${rows.length} of ${count}` : count}${zoom.parent ? " in the zoom" : ""}`;
    byId("plumbing").hidden = view.type.looksThrough === "never";
    looksThrough.checked = !view.showsAllFrames;
  };
}
