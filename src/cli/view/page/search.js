// Finds the names that a search matches. A pattern runs in a worker, which can be stopped.

const TIME_LIMIT_MS = 1500;
const PATTERN = /^\/(.+)\/([dgimsuvy]*)$/s;

/** @typedef {{isMatch: Uint8Array | null, problem: string}} Found */

/** The worker's whole program, so it may use nothing else in this file. */
function serve() {
  /** @type {string[]} */
  let names = [];
  onmessage = ({ data }) => {
    if (Array.isArray(data)) {
      names = data;
      return;
    }
    postMessage(null);
    postMessage(Uint8Array.from(names, (name) => Number(data.test(name))));
  };
}

export class Searcher {
  /** @param {string[]} names @param {() => void} onFound called when a pattern's answer has come */
  constructor(names, onFound) {
    this.names = names;
    this.onFound = onFound;
    this.text = "";
    /** While a pattern runs, this is still the answer before. @type {Found} */
    this.found = { isMatch: null, problem: "" };
    this.isBusy = false;
    /** @type {string[] | undefined} */
    this.lowerNames = undefined;
    /** @type {Worker | undefined} */
    this.worker = undefined;
    this.program = URL.createObjectURL(new Blob([`(${serve})()`], { type: "text/javascript" }));
    this.timer = 0;
  }

  /** @param {string} text */
  ask(text) {
    if (text === this.text) return;
    this.text = text;
    if (this.isBusy) this.stop();
    const parts = PATTERN.exec(text);
    if (!parts) {
      const lower = text.toLowerCase();
      this.lowerNames ??= this.names.map((name) => name.toLowerCase());
      this.found = { isMatch: text ? Uint8Array.from(this.lowerNames, (name) => Number(name.includes(lower))) : null, problem: "" };
      return;
    }
    try {
      // With g or y, each test would begin where the last one ended.
      this.run(new RegExp(parts[1], parts[2].replace(/[gy]/g, "")));
    } catch (error) {
      const reason = error instanceof Error ? error.message.split(": ").pop() : error;
      this.found = { isMatch: null, problem: `Bad pattern: ${reason}` };
    }
  }

  /** @param {RegExp} pattern */
  run(pattern) {
    if (!this.worker) {
      this.worker = new Worker(this.program);
      this.worker.postMessage(this.names);
    }
    this.isBusy = true;
    this.worker.onerror = () => this.giveUp("The pattern could not be run here. Search for plain text.");
    this.worker.onmessage = ({ data }) => {
      clearTimeout(this.timer);
      if (data === null) {
        // The limit begins only now, since a worker can be slow to start.
        this.timer = setTimeout(() => this.giveUp("The pattern took too long, and was stopped."), TIME_LIMIT_MS);
        return;
      }
      this.isBusy = false;
      this.found = { isMatch: data, problem: "" };
      this.onFound();
    };
    this.worker.postMessage(pattern);
  }

  stop() {
    clearTimeout(this.timer);
    if (this.worker) this.worker.onmessage = this.worker.onerror = null;
    this.worker?.terminate();
    this.worker = undefined;
    this.isBusy = false;
  }

  /** @param {string} problem */
  giveUp(problem) {
    this.stop();
    this.found = { isMatch: null, problem };
    this.onFound();
  }
}
