// Says what the profile is, and offers its types.
import { button, byId, fill, find, make } from "./dom.js";
import { formatCount, formatDate, formatLength, formatShare, formatValue } from "./format.js";
import { memo } from "./memo.js";
import { GAPS } from "./profile.js";
import { labelTotals } from "./selection.js";
import { bestOf, hasSamples } from "./types.js";
/** @import {Change} from "./address.js" */
/** @import {Origin, Profile} from "./profile.js" */
/** @import {Scene} from "./scene.js" */
/** @import {Selection} from "./selection.js" */
/** @import {Type} from "./types.js" */

const GAP_MEANINGS = ["Time that no sample caught", "Stacks that stop short of their root", "Stacks that did not fit in the profiler's memory"];
/** A gap of this share can change what the graph says. */
const LARGE_GAP = 0.05;

/** @param {string} text @param {string} title @param {string} className */
const fact = (text, title, className = "") => text && Object.assign(make("span", className, text), { title });

/** @param {Origin} origin */
function factsOf({ title, programs, hosts, processes, began, length, span }) {
  return [
    fact(programs.length > 0 && title !== programs.join(", ") ? title : "", "What was profiled or read", "source"),
    fact(hosts.length > 0 ? `on ${hosts.join(", ")}` : "", "Host"),
    fact(began > 0 ? formatDate(began) : "", "When it began"),
    fact(length > 0 ? formatLength(length * 1e3) + (span > 1.05 * length ? ` within ${formatLength(span * 1e3)}` : " long") : "", "The time that the profiles cover"),
    fact(processes > 1 ? formatCount(processes, "process") : "", ""),
  ];
}

/** @param {Origin} origin */
const programOf = ({ programs, title }) => programs.join(", ") || title;

/** @param {Profile} profile @param {Change} change @returns {(scene: Scene) => void} */
export function createHeader(profile, change) {
  const { origin, base, filters, ending } = profile.about;
  document.title = `${programOf(origin)} · stackbeat`;
  byId("title").textContent = programOf(origin);
  fill(byId("facts"), ...factsOf(origin), fact(ending, "How it ended", "strong"), fact(filters && `Filters: ${filters}`, "Applied when the page was made", "strong"));
  if (base) fill(byId("base-facts"), make("span", "strong", `Compared with ${programOf(base)}`), ...factsOf(base));
  fill(byId("remarks"), ...origin.remarks.map((remark) => make("li", "", remark)));
  byId("about-remarks").hidden = origin.remarks.length === 0;

  const tabs = [...new Set(profile.types.map(({ group }) => group))].map((group) => {
    const types = profile.types.filter((type) => type.group === group);
    const total = make("span", "faint");
    const tab = { types, type: bestOf(types), total, element: button("tab", () => change({ type: tab.type }), group, " ", total) };
    return tab;
  });
  fill(byId("tabs"), ...tabs.map(({ element }) => element));
  const choice = find("type", HTMLSelectElement);
  choice.addEventListener("change", () => change({ type: profile.types.find(({ key }) => key === choice.value) }));

  const showType = memo((/** @type {Type} */ type) => {
    for (const tab of tabs) {
      const isCurrent = tab.types.includes(type);
      if (isCurrent) {
        tab.type = type;
        fill(choice, ...tab.types.map(({ key, meaning }) => new Option(key === meaning ? key : `${key}: ${meaning}`, key)));
        choice.hidden = tab.types.length < 2;
      }
      tab.element.setAttribute("aria-pressed", String(isCurrent));
      tab.total.textContent = hasSamples(tab.type) ? formatValue(tab.type.now.total, tab.type.unit) : "none";
    }
  });
  const showGaps = memo((/** @type {Selection} */ selection) => {
    const recovered = labelTotals(profile, selection, "recovered").reduce((sum, { value, total }) => sum + (value ? total : 0), 0);
    /** @param {number} value @param {string} name @param {string} meaning */
    const gap = (value, name, meaning) => value > 0 && fact(`${formatShare(value, selection.now)} ${name}`, meaning, value >= LARGE_GAP * selection.now ? "warning" : "");
    fill(
      byId("gaps"),
      ...GAPS.map((name, index) => gap(selection.gaps[index], name, GAP_MEANINGS[index])),
      gap(recovered, "recovered after a process died", "These samples came from its journal"),
    );
  });
  return ({ view, selection }) => {
    showType(view.type);
    choice.value = view.type.key;
    showGaps(selection);
  };
}
