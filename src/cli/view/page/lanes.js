// Draws the timeline's axis and lanes.
import { blank } from "./dom.js";
import { formatMoment } from "./format.js";
/** @import {Range} from "./address.js" */
/** @import {Theme} from "./colors.js" */
/** @import {Stall} from "./tracks.js" */

/** In pixels, of each part of the time that is summed. */
export const BAR_WIDTH = 2;
const LEAST_TICK_GAP = 70;
const STALL_HEIGHT = 4;

/** @param {HTMLCanvasElement} canvas @param {Theme} theme @param {Range} window @param {number} width */
export function drawAxis(canvas, theme, [start, end], width) {
  const context = blank(canvas, width, 16);
  const least = Math.max(1, ((end - start) * LEAST_TICK_GAP) / Math.max(1, width));
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  context.font = theme.font.replace("12px", "11px");
  for (let time = Math.ceil(start / step) * step; time < end; time += step) {
    const x = Math.round(((time - start) / (end - start)) * width);
    const text = formatMoment(time, step);
    context.fillStyle = theme.line;
    context.fillRect(x, 2, 1, 14);
    context.fillStyle = theme.faint;
    if (x + 4 + context.measureText(text).width < width) context.fillText(text, x + 4, 12);
  }
}

/** @param {Float64Array[]} sums */
export const peakOf = (sums) => sums[0].reduce((peak, _, x) => Math.max(peak, sums[0][x] + sums[1][x] + sums[2][x]), 0);

/**
 * Stacks the states from the bottom, and marks stalls along the top.
 * @param {HTMLCanvasElement} canvas @param {Theme} theme @param {Range} window @param {number} width @param {number} height
 * @param {Float64Array[]} sums @param {Stall[]} stalls
 * @param {number | null} full the sum that fills the height; with null, every bar does
 */
export function drawLane(canvas, theme, [start, end], width, height, sums, full, stalls) {
  const context = blank(canvas, width, height);
  const room = height - STALL_HEIGHT - 1;
  const barWidth = width / sums[0].length;
  const used = new Float64Array(sums[0].length);
  // Running sums leave a little rounding error where there is nothing.
  const least = peakOf(sums) * 1e-6;
  sums.forEach((values, state) => {
    context.fillStyle = theme.states[state];
    values.forEach((value, x) => {
      if (value <= least) return;
      const share = value / (full ?? sums[0][x] + sums[1][x] + sums[2][x]);
      const size = Math.min(room - used[x], Math.max(full === null || state > 0 ? 0 : 1, room * share));
      const left = Math.round(x * barWidth);
      used[x] += size;
      context.fillRect(left, height - used[x], Math.round((x + 1) * barWidth) - left, size);
    });
  });
  context.fillStyle = theme.stall;
  const scale = width / (end - start);
  for (const { range } of stalls) context.fillRect((range[0] - start) * scale, 1, Math.max(2, (range[1] - range[0]) * scale - 1), STALL_HEIGHT - 1);
}
