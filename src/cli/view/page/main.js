// Holds the view, keeps it in the address, and shows it whenever it changes.
import { readAddress, sharingParts, writeAddress } from "./address.js";
import { readTheme } from "./colors.js";
import { createDivider } from "./divider.js";
import { byId, find } from "./dom.js";
import { Graph } from "./graph.js";
import { createHeader } from "./header.js";
import { showNotes } from "./notes.js";
import { createPanel } from "./panel.js";
import { readProfile } from "./profile.js";
import { sceneMaker } from "./scene.js";
import { Searcher } from "./search.js";
import { createTable } from "./table.js";
import { Timeline } from "./timeline.js";
import { createToolbar } from "./toolbar.js";
import { findTracks } from "./tracks.js";
/** @import {Change} from "./address.js" */

const profile = readProfile(JSON.parse(byId("profile").textContent ?? ""));
byId("profile").remove();
const tracks = findTracks(profile);
const viewInAddress = () => readAddress(profile, tracks?.bounds ?? null, location.hash);
let view = viewInAddress();
let theme = readTheme();

/** @type {Change} */
const change = (changes, { replaces = false } = {}) => {
  const old = writeAddress(profile, view);
  view = { ...view, ...changes };
  const address = writeAddress(profile, view);
  try {
    if (address !== old) history[replaces ? "replaceState" : "pushState"](null, "", address);
  } catch {
    // A sandboxed frame, or a browser that limits the rate, refuses. The view must change all the same.
  }
  show();
};

const searcher = new Searcher(profile.names, show);
const sceneOf = sceneMaker(profile);
const graph = new Graph(profile, change, sceneOf(view, null), theme);
const timeline = tracks && new Timeline(profile, tracks, change, view);
const showHeader = createHeader(profile, change);
const showToolbar = createToolbar(profile, change, searcher, () => view, (isBackward) => graph.goToNextMatch(isBackward));
const showTable = createTable(profile, change);
const showPanel = createPanel(profile, change);
createDivider();

function show() {
  searcher.ask(view.search);
  const scene = sceneOf(view, searcher.found.isMatch);
  // What takes up room comes before what is fitted to the rest.
  showHeader(scene);
  showToolbar(scene);
  showNotes(profile, change, scene);
  timeline?.show(view, theme);
  byId("lower").setAttribute("aria-busy", String(scene.isPartial));
  if (scene.isPartial) {
    requestAnimationFrame(() => setTimeout(show));
  } else {
    showPanel(scene);
    showTable(scene);
  }
  graph.show(scene, theme);
}

addEventListener("popstate", () => {
  view = sharingParts(viewInAddress(), view);
  show();
});
// By now a browser has put back what it remembers of the controls, which may not be the view.
addEventListener("pageshow", show);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  theme = readTheme();
  show();
});

const help = find("help", HTMLDialogElement);
byId("open-help").addEventListener("click", () => help.showModal());
byId("close-help").addEventListener("click", () => help.close());
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLSelectElement || (event.target instanceof HTMLInputElement && event.target.type !== "checkbox");
  if (isTyping || help.open || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/") byId("search").focus();
  else if (event.key === "i") change({ isInverted: !view.isInverted });
  else if (event.key === "g") byId("graph").focus();
  else if (event.key === "t") byId("rows").focus();
  else if (event.key === "?") help.showModal();
  else return;
  event.preventDefault();
});

document.body.classList.remove("is-loading");
show();
