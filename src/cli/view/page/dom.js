// Helpers for elements. Strings only ever become text nodes.
import { scopeAndMethod } from "./names.js";

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {Child[]} children */
const present = (children) => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/** @template {HTMLElement} T @param {string} id @param {new () => T} Kind */
export function find(id, Kind) {
  const element = document.getElementById(id);
  if (element instanceof Kind) return element;
  throw new Error(`the page lacks #${id}`);
}

/** @param {string} id */
export const byId = (id) => find(id, HTMLElement);

/** @template {keyof HTMLElementTagNameMap} K @param {K} tag @param {string} className @param {Child[]} children */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...present(children));
  return element;
}

/** @param {HTMLElement} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...present(children));
}

/** @param {string} className @param {() => void} act @param {Child[]} children */
export function button(className, act, ...children) {
  const element = make("button", className, ...children);
  element.type = "button";
  element.addEventListener("click", act);
  return element;
}

/** @template {HTMLElement} T @param {T} element @param {string} role */
export function withRole(element, role) {
  element.setAttribute("role", role);
  return element;
}

/** On one line, which loses the scope before the method. @param {string} name */
export function nameElement(name) {
  const [scope, method] = scopeAndMethod(name);
  const element = make("span", "name", scope && make("span", "scope", scope), make("span", "method", method));
  element.title = name;
  return element;
}

/** Draws a part of a whole behind the element's text. @template {HTMLElement} T @param {T} element @param {number} part @param {number} whole */
export function withBar(element, part, whole) {
  element.classList.add("bar");
  element.style.setProperty("--share", `${whole > 0 ? Math.min(100, (100 * part) / whole) : 0}%`);
  return element;
}

/** Clears a canvas and sizes it, for drawing in CSS pixels. @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
export function blank(canvas, width, height) {
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) {
    Object.assign(canvas, { width: across, height: down });
  }
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

/** Calls back in a later frame, so that the callback may itself change sizes. @param {HTMLElement} element @param {() => void} act */
export function onResize(element, act) {
  new ResizeObserver(() => requestAnimationFrame(act)).observe(element);
}

/** @param {string} text @param {HTMLElement} control says how it went */
export async function copy(text, control) {
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Plain HTTP has no navigator.clipboard.
    const field = make("textarea", "offstage", text);
    document.body.append(field);
    field.select();
    isCopied = document.execCommand("copy");
    field.remove();
    control.focus();
  }
  control.textContent = isCopied ? "Copied" : "Not copied";
  setTimeout(() => (control.textContent = "Copy"), 1500);
}

/** Shows lines beside the pointer, or nothing if there are none. @param {MouseEvent} event @param {Child[]} lines */
export function showTip(event, ...lines) {
  const tip = byId("tip");
  tip.hidden = lines.length === 0;
  if (tip.hidden) return;
  fill(tip, ...lines);
  const left = Math.max(4, Math.min(event.clientX + 12, document.documentElement.clientWidth - tip.offsetWidth - 4));
  const fitsBelow = event.clientY + 20 + tip.offsetHeight < innerHeight;
  tip.style.translate = `${left}px ${fitsBelow ? event.clientY + 18 : event.clientY - tip.offsetHeight - 10}px`;
}
