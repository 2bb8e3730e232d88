// The handle that shares the height between the graph and the table.
import { byId } from "./dom.js";

const KEY_STEP = 40;

export function createDivider() {
  const [divider, lower] = [byId("divider"), byId("lower")];
  /** @param {number} height */
  const resize = (height) => {
    const percent = Math.max(5, Math.min(75, (100 * height) / innerHeight));
    lower.style.setProperty("--height", `${percent}vh`);
    divider.setAttribute("aria-valuenow", percent.toFixed(0));
  };
  divider.addEventListener("pointerdown", (event) => divider.setPointerCapture(event.pointerId));
  divider.addEventListener("pointermove", (event) => {
    if (divider.hasPointerCapture(event.pointerId)) resize(lower.getBoundingClientRect().bottom - event.clientY);
  });
  divider.addEventListener("keydown", (event) => {
    if (event.key === "ArrowUp" || event.key === "ArrowDown") resize(lower.offsetHeight + (event.key === "ArrowUp" ? KEY_STEP : -KEY_STEP));
  });
}
