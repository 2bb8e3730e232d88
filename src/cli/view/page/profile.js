// Turns what page.c wrote into typed arrays that can be read in one pass.
import { listTypes } from "./types.js";

/**
 * @typedef {object} Origin
 * @property {string} title
 * @property {string[]} programs
 * @property {string[]} hosts
 * @property {string[]} remarks
 * @property {number} processes
 * @property {number} began Unix ms; 0 if unknown
 * @property {number} span ms from the first profile's start to the last one's end
 * @property {number} length ms that the profiles cover
 *
 * @typedef {"values" | "shares" | "rates"} Measure
 * @typedef {"never" | "waiting" | "always"} LooksThrough
 *
 * @typedef {object} About
 * @property {Origin} origin
 * @property {Origin} [base]
 * @property {Measure} measure
 * @property {string} noun what a frame's name is
 * @property {string} filters
 * @property {string} ending
 * @property {string} caveat about memory in use
 * @property {number} firstType
 * @property {boolean} showsAllFrames
 * @property {number} markLength ms; above 0 if times were made coarser
 * @property {string[]} strings
 * @property {{name: string, unit: string, looksThrough: LooksThrough, isBase: boolean, grain: number}[]} types
 * @property {{file: number, isNewer: boolean, lines: [number, string][]}[]} sources
 *
 * @typedef {object} Tables
 * @property {number[]} frames flat: name, module, file, line, flags
 * @property {number[]} nodes flat: how far back the parent is or 0, frame
 * @property {number[][]} labelSets each flat: key, value
 * @property {number[]} samples flat: type, innermost node, label set, value
 * @property {number[]} marks flat: sample, process, µs after origin.began, length in µs, value
 *
 * @typedef {ReturnType<typeof readProfile>} Profile
 * @typedef {Int16Array | Int32Array} StackNames
 */

/** No name. One stands before and after each stack, so that a walk either way ends by itself. */
export const NONE = -1;
export const INLINED = 1;
export const PLUMBING = 2;
/** Frames that stand for something that the profiler could not see. */
export const GAPS = ["[unsampled]", "[truncated]", "[too many stacks]"];

/**
 * @template {Int32Array | Float64Array} T
 * @param {new (length: number) => T} Kind
 * @param {number[]} flat
 * @param {number} width
 * @param {number} index
 */
function column(Kind, flat, width, index) {
  const values = new Kind(flat.length / width);
  for (let row = 0; row < values.length; row++) values[row] = flat[row * width + index];
  return values;
}

/** Frames differ by line; those of one name are one function. @param {number[]} flat @param {string[]} strings */
function readFrames(flat, strings) {
  const [name, module, file, line, flags] = [0, 1, 2, 3, 4].map((index) => column(Int32Array, flat, 5, index));
  /** @type {Map<string, number>} */
  const functionIds = new Map();
  /** @type {number[]} */
  const firstFrames = [];
  for (let frame = 0; frame < name.length; frame++) {
    const text = strings[name[frame]];
    if (!functionIds.has(text)) functionIds.set(text, firstFrames.push(frame) - 1);
    name[frame] = functionIds.get(text) ?? NONE;
  }
  return { frames: { name, module, file, line, flags }, functionIds, firstFrames };
}

/**
 * Lays the stacks end to end, root first.
 * @param {number[]} nodes
 * @param {Int32Array} sampleNodes
 * @param {Int32Array} frameNames
 * @param {Uint8Array} gapBits for each function
 */
function readStacks(nodes, sampleNodes, frameNames, gapBits) {
  const depths = new Int32Array(nodes.length / 2);
  for (let node = 0; node < depths.length; node++) depths[node] = depths[node - nodes[2 * node]] + 1;
  const places = new Int32Array(depths.length);
  let size = 1;
  for (const node of sampleNodes) {
    if (places[node] > 0) continue;
    places[node] = size;
    size += depths[node] + 1;
  }
  const frames = new Int32Array(size);
  // Nearly every action reads all of these, and half the size is much faster.
  const names = (gapBits.length <= 2 ** 15 ? new Int16Array(size) : new Int32Array(size)).fill(NONE);
  const gaps = new Uint8Array(depths.length);
  /** @param {number} leaf */
  const writeStack = (leaf) => {
    let bits = 0;
    for (let node = leaf, first = places[leaf], at = first + depths[leaf] - 1; at >= first; node -= nodes[2 * node], at--) {
      const frame = nodes[2 * node + 1];
      frames[at] = frame;
      names[at] = frameNames[frame];
      bits |= gapBits[frameNames[frame]];
    }
    gaps[leaf] = bits;
  };
  for (let leaf = 0; leaf < places.length; leaf++) if (places[leaf] > 0) writeStack(leaf);
  return {
    stacks: { frames, names },
    root: sampleNodes.map((node) => places[node]),
    leaf: sampleNodes.map((node) => places[node] + depths[node] - 1),
    gaps: sampleNodes.map((node) => gaps[node]),
  };
}

/** A label's values. Each has a name too, for its frame in a split graph. "" is the lack of the label. */
class Label {
  /** @param {string} key @param {number} setCount @param {string[]} names */
  constructor(key, setCount, names) {
    this.key = key;
    /** @type {Map<string, number>} */
    this.nameOfValue = new Map();
    /** @type {Map<number, string>} */
    this.valueOfName = new Map();
    this.nameOfSet = new Int32Array(setCount).fill(this.add("", names));
  }

  /** @param {string} value @param {string[]} names */
  add(value, names) {
    const name = this.nameOfValue.get(value) ?? names.push(`${this.key}=${value || "(none)"}`) - 1;
    this.nameOfValue.set(value, name);
    this.valueOfName.set(name, value);
    return name;
  }

  /** @param {number} set */
  valueIn(set) {
    return this.valueOfName.get(this.nameOfSet[set]) ?? "";
  }
}

/** Adds to `names`. @param {number[][]} sets @param {string[]} strings @param {string[]} names */
function readLabels(sets, strings, names) {
  /** @type {Map<string, Label>} */
  const labels = new Map();
  sets.forEach((pairs, set) => {
    for (let at = 0; at < pairs.length; at += 2) {
      const key = strings[pairs[at]];
      const label = labels.get(key) ?? new Label(key, sets.length, names);
      labels.set(key, label);
      label.nameOfSet[set] = label.add(strings[pairs[at + 1]], names);
    }
  });
  return labels;
}

/** @param {About & Tables} data */
export function readProfile({ frames: flatFrames, nodes, labelSets, samples: flatSamples, marks: flatMarks, ...about }) {
  const { frames, functionIds, firstFrames } = readFrames(flatFrames, about.strings);
  const names = [...functionIds.keys()];
  const gapBits = Uint8Array.from(names, (name) => (GAPS.includes(name) ? 1 << GAPS.indexOf(name) : 0));
  const [type, node, labelSet] = [0, 1, 2].map((index) => column(Int32Array, flatSamples, 4, index));
  const value = column(Float64Array, flatSamples, 4, 3);
  const { stacks, root, leaf, gaps } = readStacks(nodes, node, frames.name, gapBits);

  const [sample, process] = [0, 1].map((index) => column(Int32Array, flatMarks, 5, index));
  const [from, length, part] = [2, 3, 4].map((index) => column(Float64Array, flatMarks, 5, index));
  const untimed = value.slice();
  sample.forEach((id, mark) => {
    if (id !== NONE) untimed[id] = Math.max(0, untimed[id] - part[mark]);
  });

  const isBase = type.map((id) => Number(about.types[id].isBase));
  const samples = { type, labelSet, value, untimed, isBase, root, leaf, gaps };
  return {
    about,
    /** Those of functions, and then those of labels' values. */
    names,
    functionCount: firstFrames.length,
    functionIds,
    firstFrames,
    frames,
    stacks,
    samples,
    marks: { sample, process, from, length, value: part },
    labels: readLabels(labelSets, about.strings, names),
    types: listTypes(about, samples),
  };
}

/** @param {Profile} profile @param {number} name */
export function moduleOf(profile, name) {
  return profile.about.strings[profile.frames.module[profile.firstFrames[name]]] ?? "";
}
