// Sorts the marks into threads and stalls, and sums them by time.
import { NONE } from "./profile.js";
/** @import {Filter, Range} from "./address.js" */
/** @import {Profile} from "./profile.js" */

/**
 * @typedef {object} Track
 * @property {string} name
 * @property {string} id
 * @property {number} process
 * @property {Filter | null} filter what picks out its samples
 * @property {number[]} marks
 * @property {Stall[]} stalls
 * @property {number} busy time on a CPU
 * @property {number} stalled
 *
 * @typedef {{track: Track, range: Range, value: number}} Stall
 * @typedef {NonNullable<ReturnType<typeof findTracks>>} Tracks
 */

export const STATES = ["running", "runnable", "waiting"];

/** A stall is a run of one thread's stall marks that touch. @param {Profile} profile @param {Track} track @param {number[]} stallMarks */
function findStalls({ marks }, track, stallMarks) {
  for (const mark of stallMarks.sort((a, b) => marks.from[a] - marks.from[b])) {
    const [from, to] = [marks.from[mark], marks.from[mark] + marks.length[mark]];
    const last = track.stalls.at(-1);
    if (last && from <= last.range[1]) {
      last.range[1] = Math.max(last.range[1], to);
      last.value += marks.value[mark];
    } else {
      track.stalls.push({ track, range: [from, to], value: marks.value[mark] });
    }
    track.stalled += marks.value[mark];
  }
}

/** Null if nothing has a time. Threads that stalled come first, and then the busiest. @param {Profile} profile */
export function findTracks(profile) {
  const { marks, samples, labels, about } = profile;
  const [ids, names, states] = ["thread_id", "thread_name", "state"].map((key) => labels.get(key));
  const stateOfSet = states?.nameOfSet.map((_, set) => Math.max(0, STATES.indexOf(states.valueIn(set))));
  /** @param {number} mark */
  const typeOf = (mark) => about.types[samples.type[marks.sample[mark]]].name;
  /** @type {Map<string, Track>} */
  const byThread = new Map();
  /** @type {Range} */
  const bounds = [0, Math.ceil(about.origin.span * 1e3)];
  /** @type {Track | undefined} */
  let track;
  let lastSet = NONE;
  for (let mark = 0; mark < marks.sample.length; mark++) {
    const sample = marks.sample[mark];
    if (sample === NONE || samples.isBase[sample]) continue;
    const [set, process] = [samples.labelSet[sample], marks.process[mark]];
    if (!track || set !== lastSet || process !== track.process) {
      const [id, name] = [ids?.valueIn(set) ?? "", names?.valueIn(set) ?? ""];
      const key = id ? `${process}#${id}` : `${process}=${name}`;
      track = byThread.get(key) ?? { name, id, process, filter: id ? ["thread_id", id] : name ? ["thread_name", name] : null, marks: [], stalls: [], busy: 0, stalled: 0 };
      track.name = name || track.name;
      byThread.set(key, track);
      lastSet = set;
    }
    track.marks.push(mark);
    if (typeOf(mark) === "cpu" || (typeOf(mark) === "wall" && !stateOfSet?.[set])) track.busy += marks.value[mark];
    bounds[0] = Math.min(bounds[0], marks.from[mark]);
    bounds[1] = Math.max(bounds[1], marks.from[mark] + Math.max(1, marks.length[mark]));
  }
  if (byThread.size === 0) return null;
  const threads = [...byThread.values()];
  for (const one of threads) findStalls(profile, one, one.marks.filter((mark) => typeOf(mark) === "stall"));
  threads.sort((a, b) => b.stalled - a.stalled || b.busy - a.busy || a.process - b.process || Number(a.id) - Number(b.id));
  return { threads, bounds, stateOfSet, stalls: threads.flatMap(({ stalls }) => stalls).sort((a, b) => b.value - a.value) };
}

/**
 * For each state, the value of one type in each of `count` equal parts of a window.
 * @param {Profile} profile @param {Tracks} tracks @param {Track[]} threads @param {number} typeId
 * @param {(sample: number) => boolean} isKept @param {Range} window @param {number} count
 */
export function sumByTime({ marks, samples }, { stateOfSet }, threads, typeId, isKept, [start, end], count) {
  const scale = count / (end - start);
  // These hold the steps from each part to the next, so that a long mark costs no more than a short one.
  const sums = STATES.map(() => new Float64Array(count + 2));
  /** @param {Float64Array} steps @param {number} x @param {number} height */
  const rise = (steps, x, height) => {
    const whole = Math.floor(x);
    steps[whole] += height * (1 - (x - whole));
    steps[whole + 1] += height * (x - whole);
  };
  for (const thread of threads) {
    for (const mark of thread.marks) {
      const sample = marks.sample[mark];
      if (samples.type[sample] !== typeId) continue;
      const from = (marks.from[mark] - start) * scale;
      const length = Math.max(marks.length[mark] * scale, 1e-3);
      if (from >= count || from + length <= 0 || !isKept(sample)) continue;
      const steps = sums[stateOfSet?.[samples.labelSet[sample]] ?? 0];
      rise(steps, Math.max(0, from), marks.value[mark] / length);
      rise(steps, Math.min(count, from + length), -marks.value[mark] / length);
    }
  }
  for (const steps of sums) for (let x = 1; x < count; x++) steps[x] += steps[x - 1];
  return sums.map((steps) => steps.subarray(0, count));
}
