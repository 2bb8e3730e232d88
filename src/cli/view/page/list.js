// A list of any length that is one stop for the Tab key. Only the rows in sight are elements.
import { make, onResize } from "./dom.js";

export class List {
  /**
   * @param {HTMLElement} element scrolls, and has the rows' height in --row-height
   * @param {(index: number) => HTMLElement} makeRow
   * @param {(index: number, isPassing: boolean) => void} onPick `isPassing` if an arrow key has only moved there
   */
  constructor(element, makeRow, onPick) {
    this.element = element;
    this.makeRow = makeRow;
    this.count = 0;
    this.current = -1;
    this.extent = make("div", "extent");
    element.append(this.extent);
    /** @type {Map<number, HTMLElement>} */
    this.rows = new Map();
    this.width = 0;
    element.addEventListener("scroll", () => this.draw());
    onResize(element, () => (element.clientWidth === this.width ? this.draw() : this.show(this.count, this.current)));
    element.addEventListener("keydown", (event) => {
      const page = Math.floor(element.clientHeight / this.rowHeight);
      const steps = new Map([["ArrowDown", 1], ["ArrowUp", -1], ["PageDown", page], ["PageUp", -page], ["End", Infinity], ["Home", -Infinity], ["Enter", 0]]);
      const step = steps.get(event.key);
      if (step === undefined || event.altKey || this.count === 0) return;
      event.preventDefault();
      const index = Math.max(0, Math.min(this.count - 1, this.current + step));
      this.reveal(index);
      this.show(this.count, index);
      onPick(index, step !== 0);
    });
  }

  get rowHeight() {
    return parseFloat(getComputedStyle(this.element).getPropertyValue("--row-height"));
  }

  /** -1 if it is on no row. @param {MouseEvent} event */
  indexAt(event) {
    const index = Math.floor((event.clientY - this.extent.getBoundingClientRect().top) / this.rowHeight);
    return index < this.count && event.target instanceof Node && this.element.contains(event.target) ? index : -1;
  }

  /** @param {number} index */
  reveal(index) {
    const { element, rowHeight } = this;
    element.scrollTop = Math.min(index * rowHeight, Math.max(element.scrollTop, (index + 1) * rowHeight - element.clientHeight));
  }

  /** Makes the rows anew. @param {number} count @param {number} current or -1 */
  show(count, current) {
    Object.assign(this, { count, current });
    this.extent.style.height = `${count * this.rowHeight}px`;
    this.width = this.element.clientWidth;
    this.rows.clear();
    this.draw();
  }

  draw() {
    const { element, rowHeight } = this;
    const first = Math.max(0, Math.floor(element.scrollTop / rowHeight) - 2);
    const end = Math.min(this.count, Math.ceil((element.scrollTop + element.clientHeight) / rowHeight) + 2);
    const old = this.rows;
    this.rows = new Map();
    for (let index = first; index < end; index++) {
      const row = old.get(index) ?? this.makeRow(index);
      row.id = `${element.id}-${index}`;
      row.style.top = `${index * rowHeight}px`;
      row.classList.toggle("current", index === this.current);
      this.rows.set(index, row);
    }
    // A row that stays is not touched, since a finger may be on it.
    const kept = new Set(this.rows.values());
    for (const row of [...this.extent.children]) if (!kept.has(/** @type {HTMLElement} */ (row))) row.remove();
    const firstKept = this.extent.firstElementChild;
    let isBefore = firstKept !== null;
    for (const row of kept) {
      if (row === firstKept) isBefore = false;
      if (!row.isConnected) this.extent.insertBefore(row, isBefore ? firstKept : null);
    }
    const current = this.rows.get(this.current);
    if (current) element.setAttribute("aria-activedescendant", current.id);
    else element.removeAttribute("aria-activedescendant");
  }
}
