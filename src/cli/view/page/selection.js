// Chooses the samples that are counted.
import { GAPS, NONE } from "./profile.js";
/** @import {Filter, Range} from "./address.js" */
/** @import {Profile} from "./profile.js" */
/** @import {Type} from "./types.js" */

/**
 * @typedef {ReturnType<typeof select>} Selection
 *
 * @typedef {object} Walk How to read stacks in one direction.
 * @property {Int32Array} starts for each sample, a place in profile.stacks
 * @property {number} step 1 towards the leaf, or -1
 */

/** @param {Profile} profile @param {Filter[]} filters @returns {(sample: number) => boolean} */
export function labelTest(profile, filters) {
  const tests = filters.map(([key, value]) => {
    const label = profile.labels.get(key);
    return { names: label?.nameOfSet ?? [], wanted: label?.nameOfValue.get(value) };
  });
  const sets = profile.samples.labelSet;
  return tests.length === 0 ? () => true : (sample) => tests.every(({ names, wanted }) => names[sets[sample]] === wanted);
}

/** What has no times, and the base, whose times are others, stay whole. @param {Profile} profile @param {Range} range */
function valuesWithin({ samples, marks }, [start, end]) {
  const values = samples.untimed.slice();
  for (let mark = 0; mark < marks.sample.length; mark++) {
    const sample = marks.sample[mark];
    if (sample === NONE) continue;
    const from = marks.from[mark];
    const length = marks.length[mark];
    if (samples.isBase[sample] || (from >= start && from < end && from + length <= end)) values[sample] += marks.value[mark];
    else if (length > 0) values[sample] += (marks.value[mark] * Math.max(0, Math.min(end, from + length) - Math.max(start, from))) / length;
  }
  return values;
}

/** @param {Profile} profile @param {Int32Array} samples @param {Float64Array} values */
function sumUp({ samples: { isBase, untimed, gaps: gapBits } }, samples, values) {
  const [sides, untimedSides, gaps] = [new Float64Array(2), new Float64Array(2), new Float64Array(GAPS.length)];
  for (let i = 0; i < samples.length; i++) {
    const sample = samples[i];
    sides[isBase[sample]] += values[sample];
    untimedSides[isBase[sample]] += untimed[sample];
    for (let gap = 0, bits = isBase[sample] ? 0 : gapBits[sample]; bits > 0; gap++, bits >>= 1) gaps[gap] += (bits & 1) * values[sample];
  }
  return { now: sides[0], before: sides[1], untimed: untimedSides[0], gaps };
}

/** @param {Profile} profile @param {Type} type @param {Filter[]} filters @param {Range | null} range */
export function select(profile, type, filters, range) {
  const all = profile.samples;
  const values = range ? valuesWithin(profile, range) : all.value;
  const isKept = labelTest(profile, filters);
  const samples = new Int32Array(values.length);
  const [nowId, beforeId] = [type.now.id, type.before.id];
  let count = 0;
  for (let sample = 0; sample < values.length; sample++) {
    const id = all.type[sample];
    if ((id === nowId || id === beforeId) && values[sample] > 0 && isKept(sample)) samples[count++] = sample;
  }
  const kept = samples.subarray(0, count);
  return { type, range, samples: kept, values, ...sumUp(profile, kept, values) };
}

/** A label's values, the heaviest first. @param {Profile} profile @param {Selection} selection @param {string} key */
export function labelTotals(profile, { samples, values }, key) {
  const label = profile.labels.get(key);
  if (!label) return [];
  const totals = new Float64Array(profile.names.length);
  for (let i = 0; i < samples.length; i++) {
    if (!profile.samples.isBase[samples[i]]) totals[label.nameOfSet[profile.samples.labelSet[samples[i]]]] += values[samples[i]];
  }
  const rows = [...label.nameOfValue].map(([value, name]) => ({ value, total: totals[name] }));
  return rows.filter(({ total }) => total > 0).sort((a, b) => b.total - a.total);
}

/**
 * Keeps the stacks that have a function. They then begin at its outermost call, or, inverted, at its innermost.
 * @param {Profile} profile @param {Int32Array} samples @param {number} name or NONE for all
 * @returns {{samples: Int32Array, down: Walk, up: Walk}}
 */
export function focusOn(profile, samples, name) {
  let { root, leaf } = profile.samples;
  if (name !== NONE) {
    const { names } = profile.stacks;
    [root, leaf] = [root.slice(), leaf.slice()];
    samples = samples.filter((sample) => {
      while (names[root[sample]] !== name) if (names[root[sample]++] === NONE) return false;
      while (names[leaf[sample]] !== name) leaf[sample]--;
      return true;
    });
  }
  return { samples, down: { starts: root, step: 1 }, up: { starts: leaf, step: -1 } };
}

/** Keeps the stacks that follow a path as far as any does. @param {Profile} profile @param {Int32Array} samples @param {Walk} walk @param {number[]} path */
export function follow(profile, samples, { starts, step }, path) {
  if (path.length === 0) return { samples, length: 0 };
  const { names } = profile.stacks;
  const kept = new Int32Array(samples.length);
  let [count, longest] = [0, 0];
  for (let i = 0; i < samples.length; i++) {
    let length = 0;
    while (length < path.length && names[starts[samples[i]] + step * length] === path[length]) length++;
    if (length > longest) [count, longest] = [0, length];
    if (length === longest) kept[count++] = samples[i];
  }
  return { samples: kept.subarray(0, count), length: longest };
}
