// Makes pages with the command, opens them in Chromium, and reads them as a person would.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { chromium } from "playwright-core";
import { writeProfile } from "./made_up.js";

/** From TestRealChromium. */
export const given = JSON.parse(process.argv[2]);
const PATIENCE_MS = 120_000;
const ROW_HEIGHT = 18;

const browser = await chromium.launch({ executablePath: given.chromium, args: ["--disable-quic", "--disable-gpu"] });
const served = new Map();
const server = createServer((request, response) => response.setHeader("Content-Type", "text/html").end(served.get(request.url)));
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
after(async () => {
  await browser.close();
  server.close();
});

let fileCount = 0;
export const newPath = (ending) => join(given.directory, `${++fileCount}.${ending}`);
export const profileOf = (description) => writeProfile(newPath("pb"), description);
export const report = (...words) => execFileSync(given.command, ["report", ...words], { encoding: "utf8", stdio: "pipe" });
export function pageOf(...words) {
  const path = newPath("html");
  report("-o", path, ...words);
  return path;
}

/** Runs in the page. Each canvas keeps a list of the boxes on it, with the first text after each. */
function recordDrawing() {
  const prototype = CanvasRenderingContext2D.prototype;
  const watch = (method, note) => {
    const original = prototype[method];
    prototype[method] = function (...parameters) {
      note(this, ...parameters);
      original.apply(this, parameters);
    };
  };
  watch("clearRect", ({ canvas }) => Object.assign(canvas, { boxes: [], drawings: (canvas.drawings ?? 0) + 1 }));
  watch("fillRect", ({ canvas, fillStyle }, x, y, width, height) => canvas.boxes.push({ x, y, width, height, color: fillStyle }));
  watch("strokeRect", ({ canvas }, x, y, width) => canvas.boxes.push({ x, y, width }));
  watch("fillText", ({ canvas, fillStyle }, text) => (canvas.boxes.at(-1).label ??= { text, color: fillStyle }));
}

/** Waits until `read` gives what is expected, or text that matches it. */
export async function becomes(read, expected) {
  const isPattern = expected instanceof RegExp;
  const deadline = Date.now() + PATIENCE_MS / 4;
  let actual = await read();
  while (!(isPattern ? expected.test(actual) : isDeepStrictEqual(actual, expected)) && Date.now() < deadline) actual = await read();
  (isPattern ? assert.match : assert.deepEqual)(actual, expected);
}

const windows = new Map();
const opened = new Set();

/** The test fails if the page logs, throws or loads anything. Tests share a window, which is slow to open. */
export async function open(t, path, { hash = "", isServed = false, ...options } = {}) {
  const key = JSON.stringify(options);
  if (!windows.has(key)) {
    const settings = { viewport: { width: 1280, height: 1000 }, locale: "en-US", timezoneId: "UTC", permissions: ["clipboard-read", "clipboard-write"] };
    windows.set(key, await browser.newPage({ ...settings, ...options }));
    await windows.get(key).addInitScript(recordDrawing);
  }
  const page = windows.get(key);
  page.setDefaultTimeout(PATIENCE_MS);
  const name = `/${++fileCount}`;
  if (isServed) served.set(name, readFileSync(path));
  const url = isServed ? `http://127.0.0.1:${server.address().port}${name}` : `${pathToFileURL(path).href}?${fileCount}`;
  opened.add(url);
  const surprises = [];
  const listeners = Object.entries({
    pageerror: (error) => surprises.push(error.stack),
    console: (message) => surprises.push(message.text()),
    request: (request) => opened.has(request.url().split("#")[0]) || request.url().startsWith("blob:") || surprises.push(request.url()),
  });
  for (const [event, listener] of listeners) page.on(event, listener);
  t.after(() => {
    for (const [event, listener] of listeners) page.off(event, listener);
    assert.deepEqual(surprises, []);
  });
  await page.goto(url + hash);

  /** What is drawn on a layer of the graph, with each box's depth, and its width in percent. */
  const boxes = (layer = "frames") =>
    page.$eval(`#${layer}`, (canvas, height) => canvas.boxes.map((box) => ({
      ...box,
      depth: Math.floor((box.y + Math.round(canvas.closest("#graph").scrollTop)) / height),
      percent: Math.round((100 * (box.width + 1)) / canvas.clientWidth),
    })), ROW_HEIGHT);
  const box = async (text) => (await boxes()).find(({ label }) => label?.text === text);
  const texts = (selector) => page.$$eval(selector, (all) => all.map((one) => one.innerText.replace(/\s+/g, " ").trim()));
  return {
    page,
    url,
    boxes,
    box,
    texts,
    /** Waits for an element's text. */
    says: (selector, expected) => becomes(async () => (await texts(selector)).join(" | "), expected),
    /** Waits for the names and widths in a row of the graph. */
    draws: (depth, expected, layer) =>
      becomes(async () => (await boxes(layer)).filter((one) => one.depth === depth && one.label).map(({ label, percent }) => [label.text, percent]), expected),
    /** Waits for the first rows of the table, each as its name and its first two figures. */
    lists: (expected) =>
      becomes(() => page.$$eval("#rows .row", (rows, count) => rows.slice(0, count).map((row) =>
        [row.querySelector(".name").title, ...[...row.children].slice(0, 2).map((cell) => cell.textContent.trim())]), expected.length), expected),
    /** Clicks on a frame, or does another of a locator's actions there. */
    async onFrame(text, action = "click") {
      const { x, y, width } = await box(text);
      await page.locator("#graph")[action]({ position: { x: x + width / 2, y: y + ROW_HEIGHT / 2 } });
    },
    chooseRow: (name) => page.locator("#rows").getByTitle(name, { exact: true }).click(),
    chooseTab: (group) => page.locator(".tab", { hasText: group }).click(),
    async press(...keys) {
      for (const one of keys) await page.keyboard.press(one);
    },
  };
}
