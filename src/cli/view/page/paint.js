// Draws the flame graph's rows that are in sight. Marks have a canvas of their own, so a search leaves the frames alone.
import { colorOf, trendOf } from "./colors.js";
import { blank } from "./dom.js";
import { shorten } from "./names.js";
/** @import {Theme} from "./colors.js" */
/** @import {Extent, Layout, Row} from "./layout.js" */
/** @import {Profile} from "./profile.js" */
/** @import {Scene} from "./scene.js" */
/** @import {TreeNode} from "./tree.js" */

export const ROW_HEIGHT = 18;
const LEAST_LABELLED_WIDTH = 28;
const TICK_WIDTH = 3;

/** @param {Profile} profile @param {TreeNode} node */
export const nameOf = (profile, node) => (node.parent ? profile.names[node.name] : "all");

export class Painter {
  /** @param {Profile} profile @param {Theme} theme @param {Layout} layout @param {number} top how far it is scrolled @param {number} height */
  constructor(profile, theme, layout, top, height) {
    this.profile = profile;
    this.theme = theme;
    this.layout = layout;
    this.top = top;
    this.height = height;
  }

  /** @param {HTMLCanvasElement} canvas */
  begin(canvas) {
    const context = blank(canvas, this.layout.width, this.height);
    return Object.assign(context, { font: this.theme.font, textBaseline: "middle" });
  }

  /** @param {(row: Row, y: number) => void} draw */
  eachRow(draw) {
    const end = Math.min(this.layout.rows.length, Math.ceil((this.top + this.height) / ROW_HEIGHT));
    for (let depth = Math.max(0, Math.floor(this.top / ROW_HEIGHT)); depth < end; depth++) draw(this.layout.rows[depth], depth * ROW_HEIGHT - this.top);
  }

  /** @param {CanvasRenderingContext2D} context @param {Extent} extent @param {number} y @param {string} color */
  box(context, { x, width }, y, color, gap = 1) {
    const [left, right] = [x, x + width].map((edge) => Math.round(edge * devicePixelRatio) / devicePixelRatio);
    context.fillStyle = color;
    context.fillRect(left, y, Math.max(1, right - left - gap), ROW_HEIGHT - 1);
  }

  /** @param {CanvasRenderingContext2D} context @param {Scene} scene @param {TreeNode} node @param {number} y @param {string} color @param {string} textColor */
  frame(context, scene, node, y, color, textColor) {
    const extent = this.layout.extentOf(node);
    this.box(context, extent, y, color);
    if (extent.width < LEAST_LABELLED_WIDTH) return;
    const { figures } = scene;
    const trend = trendOf(scene, node);
    const arrow = trend === 0 ? "" : trend > 0 ? "▲ " : "▼ ";
    const room = extent.width - 9;
    const label = arrow + shorten(nameOf(this.profile, node), (text) => text.length * 3 < room && context.measureText(arrow + text).width <= room);
    context.fillStyle = textColor;
    context.fillText(label, extent.x + 4, y + ROW_HEIGHT / 2);

    const figure = !figures.isComparison ? figures.format(node.now) : trend === 0 ? "" : figures.formatGrowth(node.before, node.now);
    const figureWidth = context.measureText(figure).width;
    if (!figure || context.measureText(label).width + figureWidth + 16 > room) return;
    context.globalAlpha = 0.75;
    context.fillText(figure, extent.x + extent.width - figureWidth - 5, y + ROW_HEIGHT / 2);
    context.globalAlpha = 1;
  }

  /** @param {CanvasRenderingContext2D} context @param {TreeNode} node @param {string} color @param {number} thickness */
  outline(context, node, color, thickness) {
    const { x, width } = this.layout.extentOf(node);
    const across = Math.max(width - 1, TICK_WIDTH + thickness);
    Object.assign(context, { strokeStyle: color, lineWidth: thickness });
    const left = Math.round(Math.min(x, this.layout.width - across)) + thickness / 2;
    context.strokeRect(left, node.depth * ROW_HEIGHT - this.top + thickness / 2, Math.round(across) - thickness, ROW_HEIGHT - 1 - thickness);
  }

  /** @param {HTMLCanvasElement} canvas @param {Scene} scene */
  frames(canvas, scene) {
    const context = this.begin(canvas);
    const { theme, layout } = this;
    this.eachRow((row, y) => {
      for (const strip of row.strips) this.box(context, layout.extentOf(strip[0], strip[strip.length - 1]), y, theme.strip);
      for (const node of row.frames) {
        const isAncestor = node.depth < layout.zoom.depth;
        this.frame(context, scene, node, y, isAncestor ? theme.neutral : colorOf(this.profile, theme, scene, node), theme.frameText);
      }
    });
  }

  /** The search's matches are filled, and the chosen function is outlined. @param {HTMLCanvasElement} canvas @param {Scene} scene */
  marks(canvas, scene) {
    const context = this.begin(canvas);
    const { theme, layout } = this;
    const { matches, chosenMatches } = scene;
    /** @param {number} x @param {number} y @param {string} color */
    const tick = (x, y, color) => this.box(context, { x: Math.min(x, layout.width - TICK_WIDTH), width: TICK_WIDTH }, y, color, 0);
    this.eachRow((row, y) => {
      for (const node of row.frames) {
        if (matches?.isMatch[node.name]) this.frame(context, scene, node, y, theme.match, theme.matchText);
        if (chosenMatches?.isMatch[node.name]) this.outline(context, node, theme.text, 1);
      }
      if (chosenMatches) for (const x of layout.hiddenMatches(row, chosenMatches)) tick(x, y, theme.text);
      if (matches) for (const x of layout.hiddenMatches(row, matches)) tick(x, y, theme.match);
    });
    // Matches further down than the eye can see show along the lower edge.
    if (!matches) return;
    context.fillStyle = theme.match;
    for (const { x, width } of layout.matchesFrom(Math.ceil((this.top + this.height) / ROW_HEIGHT), matches)) {
      context.fillRect(Math.min(x, layout.width - TICK_WIDTH), this.height - TICK_WIDTH, Math.max(width, TICK_WIDTH), TICK_WIDTH);
    }
  }

  /** @param {HTMLCanvasElement} canvas @param {TreeNode | undefined} hovered @param {TreeNode | undefined} cursor */
  pointers(canvas, hovered, cursor) {
    const context = this.begin(canvas);
    if (hovered) this.outline(context, hovered, this.theme.text, 1);
    if (cursor) this.outline(context, cursor, this.theme.accent, 2);
  }
}
