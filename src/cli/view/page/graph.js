// The flame graph's pointer and keys, and the line under it that describes the frame at the cursor.
import { byId, copy, fill, find, make, nameElement, onResize, showTip } from "./dom.js";
import { formatCount } from "./format.js";
import { Layout } from "./layout.js";
import { memo } from "./memo.js";
import { compact } from "./names.js";
import { Painter, ROW_HEIGHT, nameOf } from "./paint.js";
import { NONE, moduleOf } from "./profile.js";
import { NO_ZOOM, zoomInto } from "./scene.js";
/** @import {Change} from "./address.js" */
/** @import {Theme} from "./colors.js" */
/** @import {Profile} from "./profile.js" */
/** @import {Scene} from "./scene.js" */
/** @import {TreeNode} from "./tree.js" */

export class Graph {
  /** @param {Profile} profile @param {Change} change @param {Scene} scene @param {Theme} theme */
  constructor(profile, change, scene, theme) {
    this.profile = profile;
    this.change = change;
    this.scene = scene;
    this.theme = theme;
    this.element = byId("graph");
    /** Where the keyboard is. It may be a frame that is too narrow to draw. */
    this.cursor = scene.zoom;
    /** @type {TreeNode | undefined} */
    this.hovered = undefined;

    const [frames, marks] = ["frames", "marks"].map((id) => find(id, HTMLCanvasElement));
    this.layoutOf = memo((/** @type {ConstructorParameters<typeof Layout>} */ ...parts) => new Layout(...parts));
    this.painterOf = memo((/** @type {ConstructorParameters<typeof Painter>} */ ...parts) => new Painter(...parts));
    /** @typedef {(painter: Painter, ...alsoRestsOn: unknown[]) => void} Layer */
    /** @type {Layer} */
    this.paintFrames = memo((/** @type {Parameters<Layer>} */ ...[painter]) => painter.frames(frames, this.scene));
    /** @type {Layer} */
    this.paintMarks = memo((/** @type {Parameters<Layer>} */ ...[painter]) => painter.marks(marks, this.scene));
    this.describeCursor = memo((/** @type {[TreeNode, ...unknown[]]} */ ...[node]) => {
      fill(byId("details"), nameElement(nameOf(profile, node)), make("span", "figures", this.describe(node).join(" · ")));
    });
    this.revealZoom = memo((/** @type {TreeNode} */ zoom) => {
      // A long trunk would fill the view and say nothing, so the whole graph opens where it branches.
      const depth = zoom.parent ? zoom.depth : this.layout.trunkDepth;
      const y = depth * ROW_HEIGHT - (zoom.parent ? this.element.scrollTop : 0);
      if (y < 0 || y > (zoom.parent ? 0.6 : 0.45) * this.element.clientHeight) this.element.scrollTop = (depth - 2) * ROW_HEIGHT;
      else if (!zoom.parent) this.element.scrollTop = 0;
    });
    this.listen();
  }

  listen() {
    const { element } = this;
    onResize(element, () => this.draw());
    for (const type of ["scroll", "focus", "blur"]) element.addEventListener(type, () => this.draw());
    element.addEventListener("pointermove", (event) => this.hover(event, event.pointerType === "touch" ? undefined : this.nodeAt(event)));
    element.addEventListener("pointerleave", (event) => this.hover(event, undefined));
    element.addEventListener("click", (event) => {
      const node = this.nodeAt(event);
      this.hover(event, undefined);
      if (node) this.open(node);
    });
    element.addEventListener("keydown", (event) => {
      if (!event.altKey && !event.ctrlKey && !event.metaKey && this.press(event.key)) event.preventDefault();
    });
    byId("copy-frame").addEventListener("click", () => copy(nameOf(this.profile, this.cursor), byId("copy-frame")));
  }

  /** @param {Scene} scene @param {Theme} theme */
  show(scene, theme) {
    const { tree, zoom } = scene;
    const old = this.scene;
    const isInSight = tree === old.tree && (zoom.contains(this.cursor) || this.cursor.contains(zoom));
    if (!isInSight) this.cursor = zoom;
    if (zoom !== old.zoom) this.hovered = undefined;
    Object.assign(this, { scene, theme });
    this.fitHeight();
    this.revealZoom(zoom);
    this.draw();
  }

  get layout() {
    return this.layoutOf(this.scene.tree, this.scene.zoom, this.element.clientWidth);
  }

  fitHeight() {
    byId("graph-extent").style.height = `${Math.max(this.layout.rows.length, this.cursor.depth + 1) * ROW_HEIGHT}px`;
  }

  draw() {
    const { element, scene } = this;
    this.fitHeight();
    const painter = this.painterOf(this.profile, this.theme, this.layout, Math.round(element.scrollTop), element.clientHeight);
    this.paintFrames(painter, scene.sums.thresholds.total);
    this.paintMarks(painter, scene.matches, scene.chosenMatches);
    const showsCursor = this.cursor.parent !== null || element.matches(":focus-visible");
    painter.pointers(find("pointers", HTMLCanvasElement), this.hovered, showsCursor ? this.cursor : undefined);
    this.describeCursor(this.cursor, scene.sums);
    const above = Math.round(element.scrollTop / ROW_HEIGHT);
    const below = this.layout.rows.length - Math.round((element.scrollTop + element.clientHeight) / ROW_HEIGHT);
    byId("out-of-sight").textContent = [above > 0 && `↑ ${formatCount(above, "row")}`, below > 0 && `↓ ${formatCount(below, "row")}`].filter(Boolean).join("  ");
  }

  /** @param {MouseEvent} event */
  nodeAt(event) {
    const { left, top } = this.element.getBoundingClientRect();
    const x = event.clientX - left;
    return x < this.layout.width ? this.layout.nodeAt(x, Math.floor((event.clientY - top + this.element.scrollTop) / ROW_HEIGHT)) : undefined;
  }

  /** @param {TreeNode} node */
  describe(node) {
    const { figures, sums, tree, view } = this.scene;
    const lines = [figures.describe(node.before, node.now, sums.thresholds.total)];
    if (!view.isInverted && node.depth >= tree.firstDepth) {
      let { before, now } = node;
      for (const child of tree.childrenOf(node)) [before, now] = [before - child.before, now - child.now];
      // A range leaves fractions, whose sums are not exact.
      [before, now] = [before, now].map((self) => (self > 1e-9 * (node.before + node.now) ? self : 0));
      lines.push(`self ${figures.describe(before, now, sums.thresholds.self)}`);
    }
    return lines;
  }

  /** @param {MouseEvent} event @param {TreeNode | undefined} node */
  hover(event, node) {
    if (node) {
      const name = nameOf(this.profile, node);
      const module = moduleOf(this.profile, node.name);
      const lines = this.describe(node).map((line) => make("div", "", line));
      showTip(event, make("strong", "", name.length > 200 ? compact(name) : name), ...lines, module && make("div", "faint", module));
    } else {
      showTip(event);
    }
    if (node === this.hovered) return;
    this.hovered = node;
    this.element.style.cursor = node ? "pointer" : "";
    this.draw();
  }

  /** Zooms into a frame, and chooses its function. @param {TreeNode} node */
  open(node) {
    this.cursor = node;
    this.change({ ...zoomInto(this.scene, node), chosen: node.name < this.profile.functionCount ? node.name : NONE });
  }

  /** @param {TreeNode | null | undefined} node */
  moveTo(node) {
    if (!node) return;
    const { element } = this;
    this.cursor = node;
    this.fitHeight();
    const y = node.depth * ROW_HEIGHT;
    element.scrollTop = Math.min(y, Math.max(element.scrollTop, y + ROW_HEIGHT - element.clientHeight));
    this.draw();
  }

  /** @param {boolean} isBackward */
  goToNextMatch(isBackward) {
    const { tree, zoom, matches, chosenMatches } = this.scene;
    const wanted = matches ?? chosenMatches;
    if (wanted) this.moveTo(tree.nextMatch(zoom, this.cursor, wanted, isBackward));
  }

  /** The next frame in the cursor's row, whoever called it. @param {1 | -1} step */
  beside(step) {
    const { tree, zoom } = this.scene;
    const { cursor } = this;
    if (!cursor.parent || cursor.depth <= zoom.depth) return undefined;
    const siblings = tree.childrenOf(cursor.parent);
    const drawn = this.layout.rows[cursor.depth]?.frames.filter((node) => (node.offset - cursor.offset) * step > 0);
    return siblings[siblings.indexOf(cursor) + step] ?? drawn?.at(step > 0 ? 0 : -1);
  }

  /** Returns whether the key means anything. @param {string} key */
  press(key) {
    const { tree, zoom } = this.scene;
    const { cursor } = this;
    if (key === "ArrowDown") this.moveTo(cursor.depth < zoom.depth ? zoom.path()[cursor.depth] : tree.childrenOf(cursor)[0]);
    else if (key === "ArrowUp") this.moveTo(cursor.parent);
    else if (key === "ArrowLeft" || key === "ArrowRight") this.moveTo(this.beside(key === "ArrowLeft" ? -1 : 1));
    else if (key === "Enter" || key === " ") this.open(cursor);
    else if (key === "Backspace") this.change(zoomInto(this.scene, zoom.parent ?? zoom));
    else if (key === "Escape") this.change(NO_ZOOM);
    else if (key === "n" || key === "N") this.goToNextMatch(key === "N");
    else return false;
    return true;
  }
}
