// Puts values into the measure of a comparison, and judges changes as changes.c does.
import { formatShare, formatValue } from "./format.js";
import { hasTimes } from "./types.js";
/** @import {Measure, Profile} from "./profile.js" */
/** @import {Selection} from "./selection.js" */

/** How often two runs of one program may have any row that passes for a true change. */
const FALSE_ALARMS = 0.02;

/** Of a change's square, in variances. @param {number} rowCount */
export const noiseThreshold = (rowCount) => 2 * Math.log((rowCount + 1) / FALSE_ALARMS);

/** Every method takes values as they are in the profile, unless it says "figure". */
export class Figures {
  /** @param {Profile} profile @param {Selection} selection @param {Measure} measure */
  constructor({ about }, selection, measure) {
    const { type, range } = selection;
    this.type = type;
    this.whole = selection.now;
    this.isComparison = type.before.id >= 0;
    this.measure = this.isComparison ? measure : "values";
    /** @param {number} whole @param {number} milliseconds */
    const factor = (whole, milliseconds) => {
      const divisor = { values: 1, shares: whole, rates: milliseconds / 1e3 }[this.measure];
      return divisor > 0 ? 1 / divisor : 0;
    };
    this.nowFactor = factor(selection.now, range && hasTimes(type) ? (range[1] - range[0]) / 1e3 : about.origin.length);
    this.beforeFactor = factor(selection.before, about.base?.length ?? 0);
    this.wholeFigure = Math.max(selection.now * this.nowFactor, selection.before * this.beforeFactor);
  }

  /** What sets a frame's width. Both sides count, so that what has gone is there to see. @param {number} before @param {number} now */
  weight(before, now) {
    return before * this.beforeFactor + now * this.nowFactor;
  }

  /** A figure. @param {number} before @param {number} now */
  difference(before, now) {
    return now * this.nowFactor - before * this.beforeFactor;
  }

  /** A count of samples varies by its square root. @param {number} before @param {number} now @param {number} threshold */
  mayBeNoise(before, now, threshold) {
    const variance = before * this.type.before.grain * this.beforeFactor ** 2 + now * this.type.now.grain * this.nowFactor ** 2;
    return this.difference(before, now) ** 2 <= threshold * variance;
  }

  /** @param {number} figure */
  format(figure) {
    if (this.measure === "shares") return `${(100 * figure).toFixed(2)}%`;
    return formatValue(figure, this.type.unit) + (this.measure === "rates" ? "/s" : "");
  }

  /** With a sign, and ~ before what may be noise. @param {number} before @param {number} now @param {number} threshold */
  formatChange(before, now, threshold) {
    const difference = this.difference(before, now);
    if (difference === 0) return "0";
    // A change of a share is in points, so that it is not taken for the growth beside it.
    const size = this.format(Math.abs(difference)).replace("%", " pt");
    return `${this.mayBeNoise(before, now, threshold) ? "~ " : ""}${difference > 0 ? "+" : "−"}${size}`;
  }

  /** @param {number} before @param {number} now */
  formatGrowth(before, now) {
    if (before === 0 || now === 0) return before === now ? "" : now > 0 ? "new" : "gone";
    const percent = (100 * this.difference(before, now)) / (before * this.beforeFactor);
    return `${percent < 0 ? "−" : "+"}${Math.abs(percent).toFixed(Math.abs(percent) < 10 ? 1 : 0)}%`;
  }

  /** In a few words. @param {number} before @param {number} now @param {number} threshold */
  describe(before, now, threshold) {
    if (!this.isComparison) return `${this.format(now)} (${formatShare(now, this.whole)})`;
    const sides = `${this.format(before * this.beforeFactor)} → ${this.format(now * this.nowFactor)}`;
    if (this.difference(before, now) === 0) return sides;
    return `${sides} (${this.formatGrowth(before, now)}${this.mayBeNoise(before, now, threshold) ? ", may be noise" : ""})`;
  }
}
