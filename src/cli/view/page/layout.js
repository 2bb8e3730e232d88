// Where the frames of a zoomed tree are.
/** @import {Matches, Tree, TreeNode} from "./tree.js" */

/** In pixels. Narrower frames are drawn together as one strip, with nothing under it. */
const LEAST_WIDTH = 1.5;
const TRUNK_SHARE = 0.9;

/**
 * @typedef {{x: number, width: number}} Extent
 * @typedef {{frames: TreeNode[], strips: TreeNode[][]}} Row
 */

export class Layout {
  /** @param {Tree} tree @param {TreeNode} zoom @param {number} width */
  constructor(tree, zoom, width) {
    this.tree = tree;
    this.zoom = zoom;
    this.width = width;
    /** @type {number} */
    this.scale = zoom.weight > 0 ? width / zoom.weight : 0;
    /** @type {Row[]} */
    this.rows = [tree.root, ...zoom.path()].map((node) => ({ frames: [node], strips: [] }));
    for (let depth = zoom.depth; depth < this.rows.length; depth++) {
      /** @type {Row} */
      const row = { frames: [], strips: [] };
      for (const parent of this.rows[depth].frames) {
        const children = tree.childrenOf(parent);
        let wide = 0;
        while (wide < children.length && !this.isNarrow(children[wide])) row.frames.push(children[wide++]);
        if (wide < children.length) row.strips.push(children.slice(wide));
      }
      if (row.frames.length + row.strips.length > 0) this.rows.push(row);
    }
  }

  /** @param {TreeNode} node */
  isNarrow(node) {
    return node.weight * this.scale < LEAST_WIDTH;
  }

  /** From one node to a later sibling. @param {TreeNode} first @param {TreeNode} last @returns {Extent} */
  extentOf(first, last = first) {
    if (first.depth <= this.zoom.depth) return { x: 0, width: this.width };
    return { x: (first.offset - this.zoom.offset) * this.scale, width: (last.offset + last.weight - first.offset) * this.scale };
  }

  /** @param {number} x @param {number} depth @returns {TreeNode | undefined} */
  nodeAt(x, depth) {
    const row = this.rows[depth];
    if (!row || depth <= this.zoom.depth) return row?.frames[0];
    const offset = this.zoom.offset + x / this.scale;
    /** @param {TreeNode} node */
    const isAt = (node) => node.offset <= offset && offset < node.offset + node.weight;
    return row.frames.find(isAt) ?? row.strips.filter((strip) => strip[0].offset <= offset).pop()?.find(isAt);
  }

  /** The places in a row's strips at or under which something matches, at most one to a pixel. @param {Row} row @param {Matches} matches */
  hiddenMatches(row, matches) {
    /** @type {number[]} */
    const places = [];
    for (const strip of row.strips) {
      for (const node of strip) {
        const x = Math.floor((node.offset - this.zoom.offset) * this.scale);
        if (x !== places[places.length - 1] && this.tree.holdsMatch(node, matches)) places.push(x);
      }
    }
    return places;
  }

  /** Where there are matches at a depth or below it. @param {number} depth @param {Matches} matches @returns {Extent[]} */
  matchesFrom(depth, matches) {
    return this.rows.slice(depth).flatMap((row) => [
      ...row.frames.filter((node) => matches.isMatch[node.name]).map((node) => this.extentOf(node)),
      ...this.hiddenMatches(row, matches).map((x) => ({ x, width: 0 })),
    ]);
  }

  /** The depth of the last frame that is nearly all of the zoom. */
  get trunkDepth() {
    let depth = this.zoom.depth;
    while (this.rows[depth + 1]?.frames[0]?.weight >= TRUNK_SHARE * this.zoom.weight) depth++;
    return depth;
  }
}
