// Derives all that is shown from a view. Each step is repeated only if what it rests on has changed.
import { Figures } from "./figures.js";
import { sumFunctions } from "./functions.js";
import { memo } from "./memo.js";
import { NONE } from "./profile.js";
import { focusOn, follow, select } from "./selection.js";
import { Tree } from "./tree.js";
/** @import {View} from "./address.js" */
/** @import {Sums} from "./functions.js" */
/** @import {LooksThrough, Profile} from "./profile.js" */
/** @import {TreeNode} from "./tree.js" */

/** @typedef {ReturnType<ReturnType<typeof sceneMaker>>} Scene */

/** How many results of each step, so that going back to a view is quick. */
const KEPT = 4;
/** With more frames than this in all stacks, a pass over them can be felt. */
const MANY_FRAMES = 500_000;
/** @type {number[]} */
const NO_PATH = [];

/** @param {Profile} profile */
export function sceneMaker(profile) {
  const selectionOf = memo(select, KEPT);
  const figuresOf = memo((/** @type {ConstructorParameters<typeof Figures>} */ ...parts) => new Figures(...parts), KEPT);
  const focusedOf = memo(focusOn, KEPT);
  const [belowOf, aboveOf] = [memo(follow, KEPT), memo(follow, KEPT)];
  const treeOf = memo((/** @type {ConstructorParameters<typeof Tree>} */ ...parts) => new Tree(...parts), KEPT);
  const samplesOf = memo((/** @type {Tree} */ tree, /** @type {TreeNode} */ zoom) => tree.samplesOf(zoom), KEPT);
  const sumsOf = memo(sumFunctions, KEPT);
  const matchesOf = memo((/** @type {Tree} */ tree, /** @type {Int32Array} */ samples, /** @type {Uint8Array | null} */ isMatch) =>
    isMatch ? tree.findMatches(samples, isMatch) : null,
  );
  const chosenOf = memo((/** @type {Tree} */ tree, /** @type {Int32Array} */ samples, /** @type {number} */ chosen) =>
    chosen === NONE ? null : tree.findMatches(samples, new Uint8Array(profile.names.length).fill(1, chosen, chosen + 1)),
  );

  /** @type {{zoom: TreeNode, sums: Sums} | undefined} */
  let last;

  return (/** @type {View} */ view, /** @type {Uint8Array | null} */ isMatch) => {
    const selection = selectionOf(profile, view.type, view.filters, view.range);
    const figures = figuresOf(profile, selection, view.measure);
    const focused = focusedOf(profile, selection.samples, view.focus);

    // A zoom that is no node of this tree still narrows it to the same stacks.
    const canZoom = view.split === null || view.group !== NONE;
    const down = canZoom && !view.isInverted ? NO_PATH : view.down;
    const up = canZoom && view.isInverted ? NO_PATH : view.up;
    const below = belowOf(profile, focused.samples, focused.down, down);
    const above = aboveOf(profile, below.samples, focused.up, up);
    const tree = treeOf(profile, above.samples, selection.values, view.isInverted ? focused.up : focused.down, view.split, figures);
    const path = canZoom ? [...(view.split === null ? [] : [view.group]), ...(view.isInverted ? view.up : view.down)] : [];
    const zoom = tree.descend(path);

    /** @type {LooksThrough} */
    const looksThrough = view.showsAllFrames ? "never" : view.type.looksThrough;
    const zoomed = samplesOf(tree, zoom);
    const isPartial = profile.stacks.names.length > MANY_FRAMES && last !== undefined && last.zoom !== zoom;
    const sums = isPartial && last ? last.sums : sumsOf(profile, zoomed, selection.values, looksThrough);
    last = { zoom, sums };
    return {
      /** So that a large graph is drawn sooner, the sums are still the old ones, and the chosen function is not looked for. */
      isPartial,
      view,
      selection,
      figures,
      tree,
      zoom,
      /** The last names of the paths that narrow the tree. */
      narrowedBy: { down: down[below.length - 1] ?? NONE, up: up[above.length - 1] ?? NONE },
      /** The first name of a zoom that these samples lack. */
      missing: path[zoom.depth] ?? down[below.length] ?? up[above.length] ?? NONE,
      sums,
      matches: matchesOf(tree, zoomed, isMatch),
      chosenMatches: chosenOf(tree, zoomed, isPartial ? NONE : view.chosen),
    };
  };
}

/** The change that zooms into a node. @param {Scene} scene @param {TreeNode} node @returns {Partial<View>} */
export function zoomInto({ view, tree }, node) {
  const names = node.path().map(({ name }) => name);
  const group = tree.groups ? (names.shift() ?? NONE) : NONE;
  if (group !== NONE && view.group === NONE && names.length === 0) return { group };
  return view.isInverted ? { group, up: names } : { group, down: names };
}

/** @type {Partial<View>} */
export const NO_ZOOM = { group: NONE, down: NO_PATH, up: NO_PATH };
