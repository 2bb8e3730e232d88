// Figures as text, in the units that the terminal uses.

/** @type {Map<string, [size: number, symbol: string][]>} */
const SCALES = new Map([
  ["nanoseconds", [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]]],
  ["bytes", [[2 ** 30, "GB"], [2 ** 20, "MB"], [2 ** 10, "KB"], [1, "B"]]],
]);
const COUNTS = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

/** @param {number} value not negative @param {string} unit */
export function formatValue(value, unit) {
  const scale = SCALES.get(unit)?.find(([size]) => value >= size);
  if (!scale) return COUNTS.format(value < 100 ? value : Math.round(value));
  return `${(value / scale[0]).toFixed(scale[0] === 1 ? 0 : 2)} ${scale[1]}`;
}

/** @param {number} part @param {number} whole */
export function formatShare(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** @param {number} microseconds */
export function formatLength(microseconds) {
  const seconds = Math.round(microseconds / 1e6);
  if (seconds >= 3600) return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
  if (seconds >= 120) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return formatValue(microseconds * 1e3, "nanoseconds");
}

/** Seconds, with the digits that tell apart two moments `step` µs apart. @param {number} microseconds @param {number} step */
export function formatMoment(microseconds, step) {
  return `${(microseconds / 1e6).toFixed(Math.max(0, Math.min(6, Math.ceil(6 - Math.log10(step)))))} s`;
}

/** @param {number} unixMilliseconds */
export function formatDate(unixMilliseconds) {
  return new Date(unixMilliseconds).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
}

/** @param {number} count @param {string} noun */
export function formatCount(count, noun) {
  return `${COUNTS.format(count)} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}
