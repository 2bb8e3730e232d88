// Picks a range on the timeline, with a pointer, the arrow keys or two fields.
import { rangeWithin } from "./address.js";
import { byId, find } from "./dom.js";
import { formatLength } from "./format.js";
/** @import {Change, Range} from "./address.js" */

/** In pixels. */
const LEAST_DRAG = 4;
const EDGE_REACH = 6;
const KEY_STEPS = 20;

export class RangePicker {
  /**
   * @param {Range} bounds @param {Change} change
   * @param {(event: PointerEvent, time: number) => void} onTap for a press on a lane that does not move
   */
  constructor(bounds, change, onTap) {
    this.bounds = bounds;
    this.change = change;
    this.window = bounds;
    /** @type {Range | null} */
    this.range = null;
    this.fields = ["from", "to"].map((id) => find(id, HTMLInputElement));
    this.listenToPointer(onTap);
    byId("lanes").addEventListener("keydown", (event) => this.press(event));
    for (const field of this.fields) field.addEventListener("change", () => this.readFields());
  }

  /** @param {number} clientX */
  timeAt(clientX) {
    const { left, width } = byId("overview").getBoundingClientRect();
    return this.window[0] + ((clientX - left) / width) * (this.window[1] - this.window[0]);
  }

  /** @param {(event: PointerEvent, time: number) => void} onTap */
  listenToPointer(onTap) {
    const lanes = byId("lanes");
    /** @type {{press: PointerEvent, anchor: number, hasMoved: boolean} | null} */
    let drag = null;
    /** @param {number} anchor @param {PointerEvent} event */
    const dragged = (anchor, event) => rangeWithin([anchor, this.timeAt(event.clientX)].sort((a, b) => a - b), this.window);
    lanes.addEventListener("pointerdown", (event) => {
      if (event.button !== 0 || !(event.target instanceof HTMLCanvasElement)) return;
      const time = this.timeAt(event.clientX);
      const reach = this.timeAt(event.clientX + EDGE_REACH) - time;
      const edge = this.range?.findIndex((end) => Math.abs(end - time) <= reach) ?? -1;
      drag = { press: event, anchor: this.range?.[1 - edge] ?? time, hasMoved: false };
      lanes.setPointerCapture(event.pointerId);
    });
    lanes.addEventListener("pointermove", (event) => {
      if (drag && (drag.hasMoved ||= Math.abs(event.clientX - drag.press.clientX) >= LEAST_DRAG)) this.draw(dragged(drag.anchor, event));
    });
    lanes.addEventListener("pointerup", (event) => {
      const ended = drag;
      drag = null;
      if (ended?.hasMoved) this.change({ range: dragged(ended.anchor, event) });
      else if (ended) onTap(ended.press, this.timeAt(event.clientX));
    });
    lanes.addEventListener("pointercancel", () => {
      drag = null;
      this.draw(this.range);
    });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { range, window } = this;
    if (event.key === "Escape") this.change({ range: null });
    if ((event.key !== "ArrowLeft" && event.key !== "ArrowRight") || event.altKey) return;
    event.preventDefault();
    const step = ((event.key === "ArrowLeft" ? -1 : 1) * (window[1] - window[0])) / KEY_STEPS;
    let ends = step > 0 ? [window[0], window[0] + step] : [window[1] + step, window[1]];
    if (range) {
      const shift = Math.max(this.bounds[0] - range[0], Math.min(step, this.bounds[1] - range[1]));
      ends = event.shiftKey ? [range[0], range[1] + step] : [range[0] + shift, range[1] + shift];
    }
    this.change({ range: rangeWithin(ends, this.bounds) ?? range }, { replaces: range !== null });
  }

  readFields() {
    const ends = this.fields.map((field, index) => (field.value === "" ? this.bounds[index] : field.valueAsNumber * 1e6));
    const range = rangeWithin(ends, this.bounds);
    for (const field of this.fields) field.setAttribute("aria-invalid", String(!range));
    if (range) this.change({ range: this.fields.every((field) => field.value === "") ? null : range });
  }

  /** @param {Range} window @param {Range | null} range */
  show(window, range) {
    Object.assign(this, { window, range });
    this.draw(range);
  }

  /** @param {Range | null} range */
  draw(range) {
    const [start, end] = this.window;
    const shade = byId("shade");
    shade.hidden = !range;
    shade.style.width = `${byId("overview").clientWidth}px`;
    this.fields.forEach((field, index) => {
      field.value = range ? String(range[index] / 1e6) : "";
      field.placeholder = String(Math.round(this.bounds[index] / 1e4) / 100);
      field.removeAttribute("aria-invalid");
    });
    if (!range) return;
    const [left, right] = range.map((time) => Math.max(0, Math.min(100, (100 * (time - start)) / (end - start))));
    Object.assign(byId("picked").style, { left: `${left}%`, width: `${right - left}%` });
    byId("picked").dataset.length = formatLength(range[1] - range[0]);
  }
}
