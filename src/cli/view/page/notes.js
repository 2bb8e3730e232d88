// Says what narrows the view, what its figures cannot tell, and why it is empty.
import { button, byId, fill, make, nameElement } from "./dom.js";
import { formatLength, formatMoment, formatShare, formatValue } from "./format.js";
import { NONE } from "./profile.js";
import { NO_ZOOM } from "./scene.js";
import { hasSamples, hasTimes } from "./types.js";
/** @import {Change, View} from "./address.js" */
/** @import {Profile} from "./profile.js" */
/** @import {Scene} from "./scene.js" */

/** Runs that differ in length by more may not have done the same work. */
const LIKE_LENGTHS = 1.25;

/** @param {Profile} profile @param {Scene} scene @returns {{parts: (string | Node)[], undo: Partial<View>}[]} */
function restrictionsOf({ names }, { view, narrowedBy }) {
  const { range, filters, focus } = view;
  const moments = range?.map((end) => formatMoment(end, Math.min(1e4, (range[1] - range[0]) / 10)));
  return [
    ...(range ? [{ parts: [`${moments?.join(" to ")} (${formatLength(range[1] - range[0])})`], undo: { range: null } }] : []),
    ...filters.map((filter) => ({ parts: [nameElement(`${filter[0]}=${filter[1] || "(none)"}`)], undo: { filters: filters.filter((other) => other !== filter) } })),
    ...(focus === NONE ? [] : [{ parts: [view.isInverted ? "Callers of " : "Callees of ", nameElement(names[focus])], undo: { ...NO_ZOOM, focus: NONE } }]),
    ...(narrowedBy.down === NONE ? [] : [{ parts: ["Under ", nameElement(names[narrowedBy.down])], undo: { down: [] } }]),
    ...(narrowedBy.up === NONE ? [] : [{ parts: ["Inverted zoom on ", nameElement(names[narrowedBy.up])], undo: { up: [] } }]),
  ];
}

/** @param {Profile} profile @param {Scene} scene */
function cautionsOf({ about, names }, { view, selection, figures, missing, tree }) {
  const { type, range } = view;
  const isState = /^(inuse|mapped|resident|peak|leaked)_/.test(type.name);
  const lengths = [about.base?.length ?? 0, about.origin.length];
  const isCut = range !== null && hasTimes(type);
  const comparesValues = figures.isComparison && view.measure === "values";
  return [
    missing !== NONE && tree.root.end > 0 && ["The zoom stops short: these samples do not go on to ", nameElement(names[missing])],
    range && !isCut && hasSamples(type) && [`The range does not apply: ${type.name} ${isState ? "is the state at the end, and has" : "has"} no times.`],
    isCut && selection.untimed > 0 && [`${formatValue(selection.untimed, type.unit)} of this has no times, and is counted whatever the range.`],
    isCut && about.markLength > 0 && [`Times are good to about ${formatLength(about.markLength * 1e3)}.`],
    isCut && figures.isComparison && [`The range does not cut the base${comparesValues ? ", so compare shares or rates" : ""}.`],
    !isCut && !isState && comparesValues && Math.min(...lengths) > 0 && Math.max(...lengths) > LIKE_LENGTHS * Math.min(...lengths) &&
      [`The runs lasted ${lengths.map((length) => formatLength(length * 1e3)).join(" and ")}. Unless they did the same work, compare rates or shares.`],
    about.base && !figures.isComparison && [`The base has no ${type.name}, so nothing is compared.`],
    isState && about.caveat && [about.caveat],
  ].flatMap((parts) => (parts ? [make("span", "caution", ...parts)] : []));
}

/** @param {Profile} profile @param {Scene} scene @param {Change} change */
function explainEmptiness({ about, types }, { view: { type } }, change) {
  if (hasSamples(type)) {
    const clear = () => change({ ...NO_ZOOM, filters: [], range: null, focus: NONE });
    return [
      make("h2", "", `No ${type.name} samples are left`),
      make("p", "", `The profile has ${formatValue(type.now.total, type.unit)}, but none of it passes the filters above.`),
      button("", clear, "Remove the filters"),
    ];
  }
  const others = types.filter(hasSamples).sort((a, b) => Number(b.group === type.group) - Number(a.group === type.group));
  return [
    make("h2", "", `No ${type.name} samples`),
    about.filters && make("p", "", `The page was made with filters, which may have removed them: ${about.filters}`),
    make("p", "", type.advice),
    ...about.origin.remarks.map((remark) => make("p", "remark", remark)),
    others.length > 0 && button("", () => change({ type: others[0] }), `Show ${others[0].name}`),
  ];
}

/** @param {Profile} profile @param {Change} change @param {Scene} scene */
export function showNotes(profile, change, scene) {
  const { selection, figures, tree, sums } = scene;
  const { type } = selection;
  const chips = restrictionsOf(profile, scene).map(({ parts, undo }) => {
    const remove = () => {
      change(undo);
      byId("graph").focus();
    };
    return Object.assign(button("chip", remove, ...parts), { title: "Remove" });
  });
  // As shares, both totals would be 100%.
  const plain = (figures.isComparison ? [selection.before, selection.now] : [selection.now]).map((value) => formatValue(value, type.unit)).join(" → ");
  const total = figures.isComparison && figures.measure !== "shares" ? figures.describe(selection.before, selection.now, sums.thresholds.total) : plain;
  const isPart = !figures.isComparison && selection.now < type.now.total * (1 - 1e-9);
  fill(byId("total"), make("strong", "", total), ` of ${type.name}`, isPart && `, ${formatShare(selection.now, type.now.total)} of the profile`);
  fill(byId("chips"), ...chips);
  fill(byId("cautions"), ...cautionsOf(profile, scene));

  const isEmpty = tree.root.end === 0;
  document.body.classList.toggle("is-empty", isEmpty);
  fill(byId("empty"), ...(isEmpty ? explainEmptiness(profile, scene, change) : []));
}
