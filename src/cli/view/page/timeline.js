// The timeline: all threads together, and then a lane for each.
import { rangeWithin } from "./address.js";
import { byId, fill, find, make, onResize, showTip, withRole } from "./dom.js";
import { formatCount, formatMoment, formatValue } from "./format.js";
import { BAR_WIDTH, drawAxis, drawLane, peakOf } from "./lanes.js";
import { List } from "./list.js";
import { memo } from "./memo.js";
import { RangePicker } from "./range_picker.js";
import { labelTest } from "./selection.js";
import { STATES, sumByTime } from "./tracks.js";
import { hasTimes } from "./types.js";
/** @import {Change, Filter, Range, View} from "./address.js" */
/** @import {Theme} from "./colors.js" */
/** @import {Profile} from "./profile.js" */
/** @import {Stall, Track, Tracks} from "./tracks.js" */
/** @import {Type} from "./types.js" */

const OVERVIEW_HEIGHT = 30;
const LANE_HEIGHT = 19;
const MOST_LISTED_STALLS = 50;

/** @param {Track} track */
const titleOf = ({ name, id, process }) => `${name || (id ? "thread" : `process ${process}`)} ${id}`.trim();

/** @param {Stall} stall */
const describeStall = ({ value, range, track }) => `${formatValue(value, "nanoseconds")} at ${formatMoment(range[0], 1e3)}, ${titleOf(track)}`;

export class Timeline {
  /** @param {Profile} profile @param {Tracks} tracks @param {Change} change @param {View} view */
  constructor(profile, tracks, change, view) {
    this.profile = profile;
    this.tracks = tracks;
    this.change = change;
    this.view = view;
    this.threads = tracks.threads;
    /** @type {(canvas: HTMLCanvasElement, track: Track) => void} */
    this.drawThread = () => {};
    /** @type {Theme | undefined} */
    this.theme = undefined;
    this.list = new List(byId("threads"), (index) => this.makeRow(this.threads[index]), (index, isPassing) => isPassing || this.toggle(this.threads[index]));
    this.picker = new RangePicker(tracks.bounds, change, (event, time) => {
      const stall = this.stallAt(event, time);
      if (stall) this.pick(stall);
      else change({ range: null });
    });
    this.drawLanes = memo(this.drawLanes.bind(this));
    byId("timeline").hidden = false;
    this.listen();
  }

  listen() {
    const { list, change } = this;
    onResize(byId("lanes"), () => this.theme && this.show(this.view, this.theme));
    list.element.addEventListener("click", (event) => {
      const index = list.indexAt(event);
      if (index >= 0 && event.target instanceof Element && event.target.closest(".lane-name")) this.toggle(this.threads[index]);
    });
    byId("lanes").addEventListener("pointermove", (event) => {
      const stall = event.pointerType === "touch" ? undefined : this.stallAt(event, this.picker.timeAt(event.clientX));
      showTip(event, ...(stall ? [make("strong", "", "Stall"), describeStall(stall)] : []));
    });
    byId("lanes").addEventListener("pointerleave", (event) => showTip(event));
    byId("thread-count").addEventListener("click", () => change({ showsThreads: !this.view.showsThreads }));
    byId("magnify").addEventListener("click", () => change({ window: this.canMagnify() ? this.view.range : null }));

    const stalls = find("stalls", HTMLSelectElement);
    const listed = this.tracks.stalls.slice(0, MOST_LISTED_STALLS);
    stalls.hidden = listed.length === 0;
    fill(stalls, new Option(formatCount(this.tracks.stalls.length, "stall"), ""), ...listed.map((stall) => new Option(describeStall(stall))));
    stalls.addEventListener("change", () => (stalls.selectedIndex > 0 ? this.pick(listed[stalls.selectedIndex - 1]) : change({ range: null })));
  }

  canMagnify() {
    return this.view.range !== null && String(this.view.range) !== String(this.view.window);
  }

  /** @param {MouseEvent} event @param {number} time */
  stallAt(event, time) {
    if (!(event.target instanceof HTMLCanvasElement) || event.target.id === "axis") return undefined;
    const stalls = event.target.id === "overview" ? this.tracks.stalls : this.threads[this.list.indexAt(event)]?.stalls;
    const reach = this.picker.timeAt(event.clientX + BAR_WIDTH) - time;
    return stalls?.find(({ range }) => range[0] - reach <= time && time <= range[1] + reach);
  }

  /** @param {Track} track */
  isPicked({ filter }) {
    return this.view.filters.some(([key, value]) => key === filter?.[0] && value === filter[1]);
  }

  /** The filters, with this thread in place of any other. @param {Track} track @param {boolean} isWanted */
  filtersWith({ filter }, isWanted) {
    const others = this.view.filters.filter(([key]) => key !== filter?.[0]);
    return filter && isWanted ? [...others, filter] : others;
  }

  /** @param {Track} track */
  toggle(track) {
    this.list.current = this.threads.indexOf(track);
    this.change({ filters: this.filtersWith(track, !this.isPicked(track)) });
  }

  /** @param {Stall} stall */
  pick({ track, range }) {
    const type = this.profile.types.find(({ name }) => name === "stall");
    const window = rangeWithin(range, this.view.window) ? this.view.window : null;
    this.change({ type, window, range: rangeWithin(range, this.tracks.bounds), filters: this.filtersWith(track, true) });
  }

  /** @param {Track} track */
  makeRow(track) {
    const canvas = make("canvas", "");
    this.drawThread(canvas, track);
    const name = make("span", "lane-name", make("span", "", track.name || titleOf({ ...track, id: "" })), " ", make("span", "faint", track.id));
    name.title = `${titleOf(track)}, in process ${track.process}`;
    const row = withRole(make("div", "lane", name, canvas), "option");
    row.setAttribute("aria-selected", String(this.isPicked(track)));
    return row;
  }

  /** @param {Type} type @param {Filter[]} filters @param {Range} window @param {Theme} theme @param {number} width */
  drawLanes(type, filters, window, theme, width) {
    const { profile, tracks } = this;
    const count = Math.max(1, Math.round(width / BAR_WIDTH));
    const timed = profile.types.filter(hasTimes);
    // Lanes say what each thread was doing, which the wall profile knows best.
    const isOwnKind = hasTimes(type) && !["CPU", "Wall", "Stalls"].includes(type.group);
    const laneType = isOwnKind ? type : (timed.find(({ name }) => name === "wall") ?? timed[0] ?? type);
    const overviewType = hasTimes(type) ? type : laneType;
    const overview = sumByTime(profile, tracks, tracks.threads, overviewType.now.id, labelTest(profile, filters), window, Math.ceil(count / 2));
    drawAxis(find("axis", HTMLCanvasElement), theme, window, width);
    drawLane(find("overview", HTMLCanvasElement), theme, window, width, OVERVIEW_HEIGHT, overview, peakOf(overview), tracks.stalls);
    fill(byId("overview-name"), make("span", "", filters.length > 0 ? "Filtered" : "All"), " ", make("span", "faint", overviewType.name));

    /** @param {Track[]} threads */
    const sumsOf = (threads) => sumByTime(profile, tracks, threads, laneType.now.id, () => true, window, count);
    const barTime = (1e3 * (window[1] - window[0])) / count;
    // A living thread is always in some state, so what wall time lacks or has over is only the sampling's jitter.
    const full = laneType.name === "wall" ? null : laneType.unit === "nanoseconds" ? barTime : peakOf(sumsOf(tracks.threads));
    this.drawThread = (canvas, track) => drawLane(canvas, theme, window, width, LANE_HEIGHT, sumsOf([track]), full, track.stalls);
    const name = filters.find(([key]) => key === "thread_name")?.[1];
    const named = tracks.threads.filter((track) => track.id && track.name === name);
    // What belongs to no thread, as the profiler's own time, has a lane only if there is no other.
    this.threads = [named, tracks.threads.filter(({ filter }) => filter)].find((some) => some.length > 0) ?? tracks.threads;
    this.list.show(this.threads.length, Math.min(this.list.current, this.threads.length - 1));

    const hasStates = tracks.stateOfSet && ["Wall", "Stalls"].includes(laneType.group);
    const keys = (hasStates ? STATES : [laneType.name]).map((text, state) => make("span", `key ${STATES[state]}`, text));
    fill(byId("states"), ...keys, tracks.stalls.length > 0 && make("span", "key stall", "stall"));
    byId("thread-count").textContent = formatCount(this.threads.length, "thread");
  }

  /** @param {View} view @param {Theme} theme */
  show(view, theme) {
    Object.assign(this, { view, theme });
    this.list.element.hidden = !view.showsThreads;
    byId("thread-count").setAttribute("aria-expanded", String(view.showsThreads));
    const window = view.window ?? this.tracks.bounds;
    const width = byId("overview-lane").clientWidth - byId("overview-name").offsetWidth;
    if (width > 0) this.drawLanes(view.type, view.filters, window, theme, width);
    this.picker.show(window, view.range);
    const magnify = find("magnify", HTMLButtonElement);
    magnify.disabled = !view.range && !view.window;
    magnify.textContent = view.window && !this.canMagnify() ? "Show all" : "Magnify";
    const picked = this.tracks.stalls.slice(0, MOST_LISTED_STALLS).findIndex(({ range, track }) => String(range) === String(view.range) && this.isPicked(track));
    find("stalls", HTMLSelectElement).selectedIndex = picked + 1;
  }
}
