// The whole view, and its form in the address. Names are spelled out, so a link outlives a new profile.
import { NONE } from "./profile.js";
import { bestOf, hasSamples } from "./types.js";
/** @import {Measure, Profile} from "./profile.js" */
/** @import {Type} from "./types.js" */

/**
 * @typedef {[from: number, to: number]} Range In µs after the profile began.
 * @typedef {[key: string, value: string]} Filter
 *
 * @typedef {object} View Never changed in place: what is derived from it is kept while its parts are the same.
 * @property {Type} type
 * @property {Measure} measure
 * @property {Filter[]} filters
 * @property {Range | null} range what is counted
 * @property {Range | null} window what the timeline spans
 * @property {boolean} showsThreads
 * @property {string | null} split a label's key
 * @property {number} group the name of that label's value that is zoomed into
 * @property {number} focus the function at which stacks begin
 * @property {boolean} isInverted
 * @property {number[]} down the zoom, from the root
 * @property {number[]} up the inverted graph's zoom, from the leaf
 * @property {string} search
 * @property {number} chosen the function that is shown in detail
 * @property {string} sort a column's key
 * @property {boolean} isReversed
 * @property {boolean} showsAllFrames
 *
 * @typedef {(changes: Partial<View>, options?: {replaces?: boolean}) => void} Change
 *   Changes the view. With `replaces`, Back does not return to the one before.
 */

/** @param {Profile} profile @returns {Measure[]} */
export function measuresOf({ about }) {
  return about.origin.length > 0 && about.base?.length ? ["values", "shares", "rates"] : ["values", "shares"];
}

/** @param {Profile} profile */
function firstType({ types, about }) {
  const asked = types.find((type) => type.now.id === about.firstType);
  return asked && (hasSamples(asked) || !types.some(hasSamples)) ? asked : bestOf(types);
}

/** The part of a range within bounds, in whole µs, or null if there is none. @param {number[]} ends @param {Range | null} bounds @returns {Range | null} */
export function rangeWithin(ends, bounds) {
  if (!bounds || ends.length !== 2) return null;
  const [from, to] = [Math.round(Math.max(ends[0], bounds[0])), Math.round(Math.min(ends[1], bounds[1]))];
  return from < to ? [from, to] : null;
}

/** Whatever this profile does not know is left out. @param {Profile} profile @param {Range | null} bounds @param {string} hash @returns {View} */
export function readAddress(profile, bounds, hash) {
  const fields = new URLSearchParams(hash.slice(1));
  /** @param {string | null} text */
  const functionNamed = (text) => (text === null ? NONE : (profile.functionIds.get(text) ?? NONE));
  /** @param {string} key */
  const path = (key) => {
    const names = fields.getAll(key).map(functionNamed);
    return names.includes(NONE) ? names.slice(0, names.indexOf(NONE)) : names;
  };
  /** @param {string} key */
  const range = (key) => rangeWithin((fields.get(key) ?? "").split("_").map((seconds) => parseFloat(seconds) * 1e6), bounds);
  /** @type {Filter[]} */
  const filters = [];
  for (const [key, label] of profile.labels) {
    const value = fields.get(`label.${key}`);
    if (value !== null && label.nameOfValue.has(value)) filters.push([key, value]);
  }
  const split = fields.has("split") ? profile.labels.get(fields.get("split") ?? "") : undefined;
  const group = fields.get("group");
  const sorts = ["total", "name", ...(profile.about.base ? ["before", "now"] : []), "module"];
  return {
    type: profile.types.find((type) => type.key === fields.get("type")) ?? firstType(profile),
    measure: measuresOf(profile).find((measure) => measure === fields.get("compare")) ?? profile.about.measure,
    filters,
    range: range("range"),
    window: range("window"),
    showsThreads: fields.get("threads") !== "0",
    split: split?.key ?? null,
    group: group === null ? NONE : (split?.nameOfValue.get(group) ?? NONE),
    focus: functionNamed(fields.get("focus")),
    isInverted: fields.get("inverted") === "1",
    down: path("zoom"),
    up: path("leaf"),
    search: fields.get("search") ?? "",
    chosen: functionNamed(fields.get("function")),
    sort: sorts.find((sort) => sort === fields.get("sort")) ?? "self",
    isReversed: fields.get("reversed") === "1",
    showsAllFrames: fields.has("all") ? fields.get("all") === "1" : profile.about.showsAllFrames,
  };
}

/** The same view, with the old one's parts where they are equal, so that what rests on them is kept. @param {View} view @param {View} old @returns {View} */
export function sharingParts(view, old) {
  const keys = /** @type {const} */ (["filters", "range", "window", "down", "up"]);
  const equal = keys.filter((key) => JSON.stringify(view[key]) === JSON.stringify(old[key]));
  return { ...view, ...Object.fromEntries(equal.map((key) => [key, old[key]])) };
}

/** Holds only what differs from the view that the page opens on. @param {Profile} profile @param {View} view */
export function writeAddress(profile, view) {
  const fields = new URLSearchParams();
  /** @param {string} key @param {string | false | null | undefined} value */
  const put = (key, value) => typeof value === "string" && fields.append(key, value);
  put("type", view.type !== firstType(profile) && view.type.key);
  put("compare", view.measure !== profile.about.measure && view.measure);
  for (const [key, value] of view.filters) put(`label.${key}`, value);
  put("range", view.range?.map((end) => end / 1e6).join("_"));
  put("window", view.window?.map((end) => end / 1e6).join("_"));
  put("threads", !view.showsThreads && "0");
  put("split", view.split);
  put("group", view.split !== null && profile.labels.get(view.split)?.valueOfName.get(view.group));
  put("focus", profile.names[view.focus]);
  put("inverted", view.isInverted && "1");
  put("search", view.search || null);
  put("function", profile.names[view.chosen]);
  put("sort", view.sort !== "self" && view.sort);
  put("reversed", view.isReversed && "1");
  put("all", view.showsAllFrames !== profile.about.showsAllFrames && String(Number(view.showsAllFrames)));
  for (const name of view.down) put("zoom", profile.names[name]);
  for (const name of view.up) put("leaf", profile.names[name]);
  return `#${fields}`;
}
