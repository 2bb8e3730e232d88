// Sums by function, as rows.c makes them.
import { noiseThreshold } from "./figures.js";
import { INLINED, NONE, PLUMBING } from "./profile.js";
/** @import {LooksThrough, Profile, StackNames} from "./profile.js" */

/**
 * @typedef {ReturnType<typeof sumFunctions>} Sums
 * @typedef {{name: number, before: number, now: number}} Relative NONE is the lack of a caller.
 * @typedef {{file: number, line: number, self: number, total: number, lastSample: number}} Line
 */

/** Gives the place of the frame that a sample counts for, as sb_plumbing_depth does. @param {Profile} profile @param {LooksThrough} looksThrough @returns {(sample: number) => number} */
function leafFinder({ samples, stacks, frames, labels }, looksThrough) {
  if (looksThrough === "never") return (sample) => samples.leaf[sample];
  const state = looksThrough === "waiting" ? labels.get("state") : undefined;
  const isBusy = state?.nameOfSet.map((_, set) => Number(/^runn(ing|able)/.test(state.valueIn(set))));
  return (sample) => {
    if (!isBusy?.[samples.labelSet[sample]]) {
      for (let at = samples.leaf[sample]; at >= samples.root[sample]; at--) if (!(frames.flags[stacks.frames[at]] & PLUMBING)) return at;
    }
    return samples.leaf[sample];
  };
}

/**
 * A recursive function counts once in each stack.
 * @param {StackNames} names @param {number} root @param {number} leaf @param {number} sample
 * @param {Float64Array} values @param {Float64Array} totals @param {Int32Array} lastSample
 */
function addToTotals(names, root, leaf, sample, values, totals, lastSample) {
  const value = values[sample];
  for (let at = root; at <= leaf; at++) {
    const name = names[at];
    if (lastSample[name] !== sample) totals[name] += value;
    lastSample[name] = sample;
  }
}

/** Past `leaf` if it is not there. @param {StackNames} names @param {number} name @param {number} from @param {number} leaf */
function placeOf(names, name, from, leaf) {
  while (from <= leaf && names[from] !== name) from++;
  return from;
}

/** @param {Profile} profile @param {Int32Array} samples @param {Float64Array} values @param {LooksThrough} looksThrough */
export function sumFunctions(profile, samples, values, looksThrough) {
  const count = profile.functionCount;
  const [now, before] = [0, 1].map(() => ({ self: new Float64Array(count), total: new Float64Array(count) }));
  const lastSample = new Int32Array(count).fill(NONE);
  const leafOf = leafFinder(profile, looksThrough);
  const { names } = profile.stacks;
  const { root, isBase } = profile.samples;
  for (let i = 0; i < samples.length; i++) {
    const sample = samples[i];
    const { self, total } = isBase[sample] ? before : now;
    const leaf = leafOf(sample);
    self[names[leaf]] += values[sample];
    addToTotals(names, root[sample], leaf, sample, values, total, lastSample);
  }
  const rows = [...lastSample.keys()].filter((name) => lastSample[name] !== NONE);
  const selfCount = rows.filter((name) => now.self[name] > 0 || before.self[name] > 0).length;
  const thresholds = { self: noiseThreshold(selfCount), total: noiseThreshold(rows.length) };
  return { samples, values, looksThrough, rows, now, before, thresholds };
}

/** A function's callers, callees and lines. Lines are not those of the base, whose source is another. @param {Profile} profile @param {Sums} sums @param {number} name */
export function examine(profile, { samples, values, looksThrough }, name) {
  const { frames, stacks } = profile;
  const { names } = stacks;
  const { root, isBase } = profile.samples;
  const leafOf = leafFinder(profile, looksThrough);
  /** @type {Map<number, Relative & {lastSample: number}>[]} */
  const [callers, callees] = [new Map(), new Map()];
  /** @type {Map<number, Line>} */
  const lines = new Map();
  let isInlined = false;
  /** @param {typeof callers} relatives @param {number} other @param {number} sample */
  const addRelative = (relatives, other, sample) => {
    let relative = relatives.get(other);
    if (!relative) relatives.set(other, (relative = { name: other, before: 0, now: 0, lastSample: NONE }));
    if (relative.lastSample === sample) return;
    relative.lastSample = sample;
    if (isBase[sample]) relative.before += values[sample];
    else relative.now += values[sample];
  };
  /** @param {number} frame @param {number} sample @param {boolean} isLeaf */
  const addLine = (frame, sample, isLeaf) => {
    const key = frames.line[frame] * profile.about.strings.length + frames.file[frame];
    let line = lines.get(key);
    if (!line) lines.set(key, (line = { file: frames.file[frame], line: frames.line[frame], self: 0, total: 0, lastSample: NONE }));
    if (line.lastSample !== sample) line.total += values[sample];
    if (isLeaf) line.self += values[sample];
    line.lastSample = sample;
    isInlined ||= (frames.flags[frame] & INLINED) !== 0;
  };
  for (let i = 0; i < samples.length; i++) {
    const sample = samples[i];
    const leaf = leafOf(sample);
    for (let at = placeOf(names, name, root[sample], leaf); at <= leaf; at = placeOf(names, name, at + 1, leaf)) {
      addRelative(callers, names[at - 1], sample);
      if (at < leaf) addRelative(callees, names[at + 1], sample);
      if (!isBase[sample]) addLine(stacks.frames[at], sample, at === leaf);
    }
  }
  return { callers: [...callers.values()], callees: [...callees.values()], lines: [...lines.values()], isInlined };
}
