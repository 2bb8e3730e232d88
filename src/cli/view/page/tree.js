// The call tree. A node finds its children when first asked, so the cost is that of what is drawn.
import { NONE } from "./profile.js";
/** @import {Figures} from "./figures.js" */
/** @import {Profile, StackNames} from "./profile.js" */
/** @import {Walk} from "./selection.js" */

/**
 * @typedef {object} Matches
 * @property {Uint8Array} isMatch for each name
 * @property {Int32Array} deepest for each sample, the depth of its last match, or 0
 * @property {number} nameCount
 * @property {number} before
 * @property {number} now
 */

export class TreeNode {
  /** @param {TreeNode | null} parent @param {number} name */
  constructor(parent, name) {
    this.parent = parent;
    this.name = name;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** Its entries in the tree are those from `first` to `end`. */
    this.first = 0;
    this.end = 0;
    this.before = 0;
    this.now = 0;
    this.weight = 0;
    /** The weight to its left. */
    this.offset = 0;
    /** @type {TreeNode[] | null} */
    this.children = null;
  }

  /** The nodes from the root's child to this one. */
  path() {
    const nodes = [];
    for (let node = /** @type {TreeNode} */ (this); node.parent; node = node.parent) nodes.push(node);
    return nodes.reverse();
  }

  /** Itself included. @param {TreeNode} other of the same tree */
  contains(other) {
    return other.depth >= this.depth && other.first >= this.first && other.end <= this.end;
  }
}

/**
 * @typedef {object} Entries One for each sample, in an order in which every node's are together.
 * @property {Int32Array} samples
 * @property {Int32Array} starts of their walks
 * @property {Float64Array} values negative for the base
 */

/** @param {number} count @returns {Entries} */
const makeEntries = (count) => ({ samples: new Int32Array(count), starts: new Int32Array(count), values: new Float64Array(count) });

/** @param {Entries} entries @param {Int32Array} samples @param {Int32Array} starts @param {Float64Array} values @param {Int32Array} isBase */
function fillEntries(entries, samples, starts, values, isBase) {
  entries.samples.set(samples);
  for (let at = 0; at < samples.length; at++) {
    entries.starts[at] = starts[samples[at]];
    entries.values[at] = (1 - 2 * isBase[samples[at]]) * values[samples[at]];
  }
}

/** Counted from 1; 0 if there is none. @param {StackNames} names @param {number} start @param {number} step @param {Uint8Array} isMatch @param {Uint8Array} isFound */
function lastMatchIn(names, start, step, isMatch, isFound) {
  let last = 0;
  for (let at = start, count = 1, name = names[at]; name >= 0; at += step, count++, name = names[at]) {
    if (isMatch[name] === 0) continue;
    isFound[name] = 1;
    last = count;
  }
  return last;
}

export class Tree {
  /**
   * @param {Profile} profile @param {Int32Array} samples @param {Float64Array} values @param {Walk} walk
   * @param {string | null} split the label whose values are the first level
   * @param {Figures} figures
   */
  constructor(profile, samples, values, walk, split, figures) {
    this.profile = profile;
    this.samples = samples;
    this.values = values;
    this.walk = walk;
    this.figures = figures;
    this.groups = split === null ? undefined : profile.labels.get(split)?.nameOfSet;
    /** Of the first frames of stacks. */
    this.firstDepth = this.groups ? 2 : 1;
    this.entries = makeEntries(samples.length);
    this.spare = makeEntries(samples.length);
    this.nextNames = new Int32Array(samples.length);
    /** By name plus one, so that NONE has a place. All 0 between expansions. */
    this.counts = new Int32Array(profile.names.length + 1);
    this.root = new TreeNode(null, NONE);
    this.root.end = samples.length;
    fillEntries(this.entries, samples, walk.starts, values, profile.samples.isBase);
    this.weigh(this.root);
  }

  /** The heaviest first. @param {TreeNode} node */
  childrenOf(node) {
    return (node.children ??= this.expand(node));
  }

  /** @param {TreeNode} node */
  weigh(node) {
    const { values } = this.entries;
    let before = 0;
    let now = 0;
    for (let at = node.first; at < node.end; at++) {
      if (values[at] < 0) before -= values[at];
      else now += values[at];
    }
    node.before = before;
    node.now = now;
    node.weight = this.figures.weight(before, now);
  }

  /** Fills `nextNames` and `counts` for a node's entries, and gives each name once. @param {TreeNode} node */
  countNextNames({ first, end, depth }) {
    const { nextNames, counts, groups } = this;
    const { samples, starts } = this.entries;
    const { names } = this.profile.stacks;
    const shift = this.walk.step * (depth + 1 - this.firstDepth);
    // A loop that only reads lets the processor wait for many stacks at once.
    if (groups && depth === 0) for (let at = first; at < end; at++) nextNames[at] = groups[this.profile.samples.labelSet[samples[at]]];
    else for (let at = first; at < end; at++) nextNames[at] = names[starts[at] + shift];
    const found = [];
    for (let at = first; at < end; at++) if (counts[nextNames[at] + 1]++ === 0) found.push(nextNames[at]);
    return found;
  }

  /** Moves each of a node's entries to the place that `counts` has for its next name. @param {TreeNode} node */
  scatter({ first, end }) {
    const { nextNames, counts } = this;
    const { samples, starts, values } = this.entries;
    const { samples: oldSamples, starts: oldStarts, values: oldValues } = this.spare;
    oldSamples.set(samples.subarray(first, end), first);
    oldStarts.set(starts.subarray(first, end), first);
    oldValues.set(values.subarray(first, end), first);
    for (let at = first; at < end; at++) {
      const to = counts[nextNames[at] + 1]++;
      samples[to] = oldSamples[at];
      starts[to] = oldStarts[at];
      values[to] = oldValues[at];
    }
  }

  /** Sorts a node's entries by their next name. @param {TreeNode} node */
  expand(node) {
    const { counts } = this;
    const names = this.countNextNames(node);
    const children = [];
    let place = node.first;
    for (const name of names) {
      const child = new TreeNode(node, name);
      child.first = place;
      child.end = place += counts[name + 1];
      counts[name + 1] = child.first;
      if (name !== NONE) children.push(child);
    }
    if (names.length > 1) this.scatter(node);
    for (const name of names) counts[name + 1] = 0;
    for (const child of children) this.weigh(child);
    children.sort((a, b) => b.weight - a.weight || a.name - b.name);
    let { offset } = node;
    for (const child of children) {
      child.offset = offset;
      offset += child.weight;
    }
    return children;
  }

  /** As far along a path of names as there are nodes. @param {number[]} path */
  descend(path) {
    let node = this.root;
    for (const name of path) {
      const child = this.childrenOf(node).find((other) => other.name === name);
      if (!child) break;
      node = child;
    }
    return node;
  }

  /** In rising order, in which stacks are read fastest. @param {TreeNode} node */
  samplesOf({ first, end }) {
    if (end - first === this.samples.length) return this.samples;
    const all = this.samples;
    const kept = this.entries.samples.slice(first, end);
    const isKept = new Uint8Array(this.values.length);
    for (let at = 0; at < kept.length; at++) isKept[kept[at]] = 1;
    for (let at = 0, count = 0; at < all.length; at++) if (isKept[all[at]]) kept[count++] = all[at];
    return kept;
  }

  /** Each stack counts once. @param {Int32Array} samples @param {Uint8Array} isMatch @returns {Matches} */
  findMatches(samples, isMatch) {
    const { groups, values, firstDepth } = this;
    const { starts, step } = this.walk;
    const { names } = this.profile.stacks;
    const { isBase, labelSet } = this.profile.samples;
    const deepest = new Int32Array(values.length);
    const isFound = new Uint8Array(isMatch.length);
    const sums = new Float64Array(2);
    for (let i = 0; i < samples.length; i++) {
      const sample = samples[i];
      const last = lastMatchIn(names, starts[sample], step, isMatch, isFound);
      if (groups && isMatch[groups[labelSet[sample]]]) deepest[sample] = isFound[groups[labelSet[sample]]] = 1;
      if (last > 0) deepest[sample] = last + firstDepth - 1;
      if (deepest[sample] > 0) sums[isBase[sample]] += values[sample];
    }
    return { isMatch, deepest, nameCount: isFound.reduce((sum, one) => sum + one, 0), now: sums[0], before: sums[1] };
  }

  /** Whether it or anything under it matches. @param {TreeNode} node @param {Matches} matches */
  holdsMatch(node, { deepest }) {
    const { samples } = this.entries;
    const depth = Math.max(1, node.depth);
    for (let at = node.first; at < node.end; at++) if (deepest[samples[at]] >= depth) return true;
    return false;
  }

  /**
   * The match after `start`, depth first, going round within `top`. Null if it has none.
   * @param {TreeNode} top @param {TreeNode} start @param {Matches} matches @param {boolean} isBackward takes siblings from the right
   */
  nextMatch(top, start, matches, isBackward) {
    /** @param {TreeNode} parent @param {TreeNode | null} after */
    const nextChild = (parent, after) => {
      const children = isBackward ? [...this.childrenOf(parent)].reverse() : this.childrenOf(parent);
      return children.slice(after ? children.indexOf(after) + 1 : 0).find((child) => this.holdsMatch(child, matches));
    };
    if (!this.holdsMatch(top, matches)) return null;
    let node = top.contains(start) ? start : top;
    do {
      let next = nextChild(node, null);
      for (; !next && node !== top && node.parent; node = node.parent) next = nextChild(node.parent, node);
      node = next ?? top;
    } while (!matches.isMatch[node.name]);
    return node;
  }
}
