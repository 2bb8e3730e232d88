// One function in detail: its whole name, callers, callees and lines.
import { button, byId, copy, fill, make, nameElement, withBar } from "./dom.js";
import { formatValue } from "./format.js";
import { examine, sumFunctions } from "./functions.js";
import { memo } from "./memo.js";
import { NONE, moduleOf } from "./profile.js";
import { NO_ZOOM } from "./scene.js";
import { figureElement } from "./table.js";
/** @import {Change} from "./address.js" */
/** @import {Figures} from "./figures.js" */
/** @import {Line, Relative, Sums} from "./functions.js" */
/** @import {Profile} from "./profile.js" */
/** @import {Scene} from "./scene.js" */

const FIRST_RELATIVES = 8;
const MORE_RELATIVES = 100;
const CONTEXT_LINES = 3;

/** @param {Profile} profile @param {string} unit @param {number} file @param {Line[]} lines @param {number} whole */
function fileElement({ about }, unit, file, lines, whole) {
  const source = about.sources.find((one) => one.file === file);
  const texts = new Map(source?.lines);
  const byNumber = new Map(lines.map((line) => [line.line, line]));
  const numbers = new Set(byNumber.keys());
  for (const { line } of lines) {
    for (let near = line - CONTEXT_LINES; line > 0 && near <= line + CONTEXT_LINES; near++) if (texts.has(near)) numbers.add(near);
  }
  /** @param {number | undefined} value */
  const cell = (value) => withBar(make("td", "", value ? formatValue(value, unit) : ""), value ?? 0, whole);
  const body = make("tbody", "");
  for (const number of [...numbers].sort((a, b) => a - b)) {
    const line = byNumber.get(number);
    const isAfterGap = source && body.firstChild && !numbers.has(number - 1);
    const code = make("td", "code", texts.get(number));
    body.append(make("tr", isAfterGap ? "after-gap" : "", cell(line?.self), cell(line?.total), make("td", "faint", number > 0 ? String(number) : "?"), code));
  }
  const head = make("thead", "", make("tr", "", ...["Self", "Total", "Line", ""].map((title) => make("th", "", title))));
  return make(
    "section",
    "file",
    make("h3", "", about.strings[file] || "Unknown file"),
    source?.isNewer && make("p", "warning", "This file has changed since the profile was taken, so its lines may have moved."),
    lines.some(({ line }) => line > 0) && make("div", "lines", make("table", "", head, body)),
  );
}

/** @param {Profile} profile @param {string} unit @param {Line[]} lines @param {number} whole */
function fileElements(profile, unit, lines, whole) {
  const known = lines.filter(({ file, line }) => line > 0 || profile.about.strings[file]).sort((a, b) => b.total - a.total);
  const files = [...new Set(known.map(({ file }) => file))];
  const lacksSource = profile.about.sources.length === 0 && known.some(({ line }) => line > 0);
  return [
    ...files.map((file) => fileElement(profile, unit, file, known.filter((line) => line.file === file), whole)),
    lacksSource && make("p", "faint", "This page holds no source. “stackbeat report --with-source” puts it in."),
  ];
}

/** What is shown until a function is chosen. @param {Scene} scene @returns {number | undefined} */
function heaviestOf({ figures, sums, matches }) {
  /** @param {number} name */
  const size = (name) => Math.abs(figures.difference(sums.before.self[name], sums.now.self[name]));
  const rows = matches ? sums.rows.filter((name) => matches.isMatch[name]) : sums.rows;
  return rows.reduce((best, row) => (size(row) > size(best) ? row : best), rows[0]);
}

/** @param {Profile} profile @param {Change} change @returns {(scene: Scene) => void} */
export function createPanel(profile, change) {
  const panel = byId("function");

  /** @param {"Callers" | "Callees"} title @param {number} subject @param {Relative[]} relatives @param {Figures} figures @param {number} threshold */
  function relativesElement(title, subject, relatives, figures, threshold) {
    relatives.sort((a, b) => Math.abs(figures.difference(b.before, b.now)) - Math.abs(figures.difference(a.before, a.now)));
    const items = make("div", "");
    const more = button("link", () => add(MORE_RELATIVES)?.focus());
    /** @param {number} count @returns {HTMLElement | undefined} the first that it adds */
    const add = (count) => {
      const added = relatives.slice(items.childElementCount, items.childElementCount + count).map(({ name, before, now }) => {
        const figure = figureElement(figures, before, now, threshold);
        if (name === NONE) return make("div", "relative", figure, make("span", "faint", "(start of the stack)"));
        return button("relative plain", () => change({ chosen: name }), figure, nameElement(profile.names[name]));
      });
      items.append(...added);
      more.textContent = `${relatives.length - items.childElementCount} more`;
      more.hidden = items.childElementCount === relatives.length;
      return added[0];
    };
    add(FIRST_RELATIVES);
    const graph = button("link", () => {
      change({ ...NO_ZOOM, focus: subject, chosen: subject, isInverted: title === "Callers" });
      byId("graph").focus();
    }, "Show as a graph");
    graph.setAttribute("aria-label", `Show ${title.toLowerCase()} as a graph`);
    const body = relatives.length > 0 ? [items, more] : [make("p", "faint", "None")];
    return make("section", title.toLowerCase(), make("h3", "", title, relatives.length > 0 && graph), ...body);
  }

  const show = memo((/** @type {Figures} */ figures, /** @type {Sums} */ tableSums, /** @type {number | undefined} */ name) => {
    if (name === undefined) return fill(panel);
    const isLookedThrough = tableSums.looksThrough !== "never" && !tableSums.rows.includes(name);
    const sums = isLookedThrough ? sumFunctions(profile, tableSums.samples, tableSums.values, "never") : tableSums;
    const { before, now, thresholds } = sums;
    const { callers, callees, lines, isInlined } = examine(profile, sums, name);
    const copier = button("small", () => copy(profile.names[name], copier), "Copy");
    const facts = [
      `Total ${figures.describe(before.total[name], now.total[name], thresholds.total)}`,
      `Self ${figures.describe(before.self[name], now.self[name], thresholds.self)}`,
      moduleOf(profile, name),
      isInlined ? "inlined" : "",
    ];
    const hadFocus = panel.contains(document.activeElement);
    fill(
      panel,
      make("div", "heading", make("h2", "", profile.names[name]), copier),
      make("p", "facts", ...facts.map((fact) => fact && make("span", "", fact))),
      callers.length === 0 && make("p", "faint", "It is in none of the stacks that are shown."),
      callers.length > 0 && isLookedThrough && make("p", "faint", "The table counts this as its callers."),
      callers.length > 0 &&
        make("div", "relatives", relativesElement("Callers", name, callers, figures, thresholds.total), relativesElement("Callees", name, callees, figures, thresholds.total)),
      ...fileElements(profile, figures.type.unit, lines, now.total[name]),
    );
    panel.scrollTop = 0;
    if (hadFocus) panel.focus();
  });
  return (scene) => show(scene.figures, scene.sums, scene.view.chosen === NONE ? heaviestOf(scene) : scene.view.chosen);
}
