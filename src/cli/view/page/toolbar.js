// The controls above the graph. Each is set from the view, and keeps no state of its own.
import { measuresOf } from "./address.js";
import { byId, fill, find, make } from "./dom.js";
import { formatCount, formatValue } from "./format.js";
import { memo } from "./memo.js";
import { NONE } from "./profile.js";
import { NO_ZOOM } from "./scene.js";
import { labelTotals } from "./selection.js";
/** @import {Change, Filter, View} from "./address.js" */
/** @import {Profile} from "./profile.js" */
/** @import {Scene} from "./scene.js" */
/** @import {Searcher} from "./search.js" */
/** @import {Selection} from "./selection.js" */

/** Of one label. A split, with a search, reaches the others. */
const MOST_VALUES = 100;

/** @param {Profile} profile @param {Scene} scene @param {Searcher} searcher */
function describeMatches(profile, { matches, figures, sums, zoom }, { isBusy, found }) {
  if (isBusy) return "Searching…";
  if (!matches) return found.problem;
  if (matches.nameCount === 0) return zoom.parent ? "No matches in the zoom" : "No matches";
  return `${formatCount(matches.nameCount, profile.about.noun)}: ${figures.describe(matches.before, matches.now, sums.thresholds.total)}`;
}

/**
 * @param {Profile} profile @param {Change} change @param {Searcher} searcher
 * @param {() => View} currentView @param {(isBackward: boolean) => void} goToNextMatch
 * @returns {(scene: Scene) => void}
 */
export function createToolbar(profile, change, searcher, currentView, goToNextMatch) {
  const [split, filter, measure] = ["split", "filter", "measure"].map((id) => find(id, HTMLSelectElement));
  const search = find("search", HTMLInputElement);
  const keys = [...profile.labels.keys()].sort();
  const measures = measuresOf(profile);
  /** @type {Filter[]} */
  let offered = [];
  fill(split, new Option("No split"), ...keys.map((key) => new Option(`Split by ${key}`)));
  fill(measure, ...measures.map((one) => new Option(`Compare ${one}`, one)));
  split.hidden = filter.hidden = keys.length === 0;

  byId("top-down").addEventListener("click", () => change({ isInverted: false }));
  byId("inverted").addEventListener("click", () => change({ isInverted: true }));
  byId("reset").addEventListener("click", () => {
    change(NO_ZOOM);
    byId("graph").focus();
  });
  byId("next-match").addEventListener("click", (event) => goToNextMatch(event.shiftKey));
  split.addEventListener("change", () => change({ split: keys[split.selectedIndex - 1] ?? null, group: NONE }));
  measure.addEventListener("change", () => change({ measure: measures[measure.selectedIndex] }));
  filter.addEventListener("change", () => {
    const added = offered[filter.selectedIndex - 1];
    if (added) change({ filters: [...currentView().filters, added] });
  });
  search.addEventListener("input", () => change({ search: search.value }, { replaces: currentView().search !== "" && search.value !== "" }));
  search.addEventListener("keydown", (event) => event.key === "Enter" && goToNextMatch(event.shiftKey));

  const offerFilters = memo((/** @type {Selection} */ selection, /** @type {Filter[]} */ filters) => {
    offered = [];
    const groups = keys.map((key) => {
      const rows = labelTotals(profile, selection, key);
      if (filters.some(([other]) => other === key) || !rows.some(({ value }) => value)) return null;
      const options = rows.slice(0, MOST_VALUES).map(({ value, total }) => {
        offered.push([key, value]);
        return new Option(`${value || "(none)"} · ${formatValue(total, selection.type.unit)}`);
      });
      return Object.assign(make("optgroup", "", ...options), { label: rows.length > MOST_VALUES ? `${key}, the largest ${MOST_VALUES} of ${rows.length}` : key });
    });
    fill(filter, new Option("Filter by label"), ...groups);
  });

  return (scene) => {
    const { view, figures, matches } = scene;
    byId("top-down").setAttribute("aria-pressed", String(!view.isInverted));
    byId("inverted").setAttribute("aria-pressed", String(view.isInverted));
    find("reset", HTMLButtonElement).disabled = view.group === NONE && view.down.length + view.up.length === 0;
    split.selectedIndex = view.split === null ? 0 : keys.indexOf(view.split) + 1;
    offerFilters(scene.selection, view.filters);
    filter.selectedIndex = 0;
    measure.hidden = byId("change-keys").hidden = !figures.isComparison;
    byId("frame-keys").hidden = figures.isComparison;
    measure.value = view.measure;
    if (search.value !== view.search) search.value = view.search;
    search.setAttribute("aria-invalid", String(!searcher.isBusy && searcher.found.problem !== ""));
    byId("matches").textContent = describeMatches(profile, scene, searcher);
    byId("next-match").hidden = !matches?.nameCount;
  };
}
