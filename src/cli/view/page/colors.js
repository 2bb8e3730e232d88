// The colours on canvases. They are in page.css, so that both themes are in one place.
import { PLUMBING } from "./profile.js";
/** @import {Profile} from "./profile.js" */
/** @import {Scene} from "./scene.js" */
/** @import {TreeNode} from "./tree.js" */

/** @typedef {ReturnType<typeof readTheme>} Theme */

export function readTheme() {
  const style = getComputedStyle(document.documentElement);
  /** @param {string} name */
  const color = (name) => style.getPropertyValue(`--${name}`).trim();
  /** @param {string} name @param {number} count */
  const shades = (name, count) => Array.from({ length: count }, (_, index) => color(`${name}-${index + 1}`));
  return {
    font: `12px ${color("sans")}`,
    text: color("text"),
    faint: color("faint"),
    line: color("line"),
    accent: color("accent"),
    frameText: color("frame-text"),
    neutral: color("neutral"),
    strip: color("strip"),
    match: color("match"),
    matchText: color("match-text"),
    stall: color("stall"),
    own: shades("own", 6),
    system: shades("system", 2),
    more: shades("more", 3),
    less: shades("less", 3),
    states: [color("running"), color("runnable"), color("waiting")],
  };
}

/** The same for a name in every profile. @param {string} name */
function hashOf(name) {
  let hash = 0;
  for (let at = Math.max(0, name.length - 40); at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x9e3779b1) >>> 3;
  return hash;
}

/** From -1 for what has gone to 1 for what is new; 0 for noise, or if nothing is compared. @param {Scene} scene @param {TreeNode} node */
export function trendOf({ figures, sums }, { before, now }) {
  if (!figures.isComparison || figures.mayBeNoise(before, now, sums.thresholds.total)) return 0;
  return figures.difference(before, now) / Math.max(before * figures.beforeFactor, now * figures.nowFactor);
}

/** @param {Profile} profile @param {Theme} theme @param {Scene} scene @param {TreeNode} node */
export function colorOf(profile, theme, scene, node) {
  if (scene.figures.isComparison) {
    const trend = trendOf(scene, node);
    return trend === 0 ? theme.neutral : (trend > 0 ? theme.more : theme.less)[Math.min(2, Math.floor(Math.abs(trend) * 3))];
  }
  const name = profile.names[node.name];
  if (!node.parent || node.name >= profile.functionCount || /^\[[a-z ]+\]$/.test(name)) return theme.neutral;
  const shades = profile.frames.flags[profile.firstFrames[node.name]] & PLUMBING ? theme.system : theme.own;
  return shades[hashOf(name) % shades.length];
}
