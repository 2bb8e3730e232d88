// Times the page on 100,000 distinct stacks, for the benchmark's driver.
// Usage: speed.js CHROMIUM STACKBEAT DIRECTORY. Each line that it prints is a time in ms and what took it.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { writeProfile } from "./made_up.js";

const [executablePath, command, directory] = process.argv.slice(2);
const [STACKS, FUNCTIONS, ROUNDS] = [100_000, 5000, 5];

let seed = 1;
const random = (limit) => Math.floor(((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32) * limit);
const names = Array.from({ length: FUNCTIONS }, (_, id) => `shop::Part${id % 97}<std::vector<int>>::step${id}(int)`);
// Each stack leaves an earlier one at some depth, so there are wide frames and many narrow ones.
const stacks = [Array.from({ length: 30 }, (_, depth) => names[depth])];
while (stacks.length < STACKS) {
  const stack = stacks[random(stacks.length)].slice(0, 2 + random(22));
  for (const depth = 26 + random(9); stack.length < depth; ) stack.push(names[random(FUNCTIONS)]);
  stacks.push(stack);
}
const samples = stacks.map((stack) => ({ stack, value: (1 + random(9)) * 1e7, labels: { thread_name: `worker${random(16)}` } }));
const path = join(directory, "large.html");
execFileSync(command, ["report", "-o", path, writeProfile(join(directory, "large.pb"), { types: ["cpu", "wall"], samples })]);

/** Runs in the page: the times from an event until its answer is drawn, and until what was left for later is too. */
async function timeOf([selector, { text, row }]) {
  const drawn = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  await drawn();
  const [element, address] = [document.querySelector(selector), location.hash];
  const { left, top } = element.getBoundingClientRect();
  const lower = document.getElementById("lower");
  // Asked for first, so that it comes before what the page leaves for after that frame.
  const firstFrame = drawn();
  const began = performance.now();
  if (text === undefined) element.dispatchEvent(new MouseEvent("click", { bubbles: true, clientX: left + 9, clientY: top + 9 + 18 * (row ?? 0) }));
  else Object.assign(element, { value: text }).dispatchEvent(new Event("input"));
  const isPartial = lower.ariaBusy === "true";
  await firstFrame;
  while (document.getElementById("matches").textContent === "Searching…") await drawn();
  const times = [performance.now() - began];
  if (isPartial) {
    do await drawn();
    while (lower.ariaBusy === "true");
    times.push(performance.now() - began);
  }
  if (location.hash === address) throw new Error(`${selector} changed nothing`);
  return times;
}

const actions = [
  ["zoom", "#graph", { row: 3 }],
  ["zoom out", "#reset"],
  ["search for text", "#search", { text: "step12" }],
  ["search for a pattern", "#search", { text: "/step4\\d*7/" }],
  ["clear the search", "#search", { text: "" }],
  ["sort", "#sort-total"],
  ["select a function that is in every stack", "#rows-0"],
  ["change type", ".tab:nth-child(2)"],
  ["invert", "#inverted"],
  ["invert back", "#top-down"],
];
const browser = await chromium.launch({ executablePath });
for (let round = 0; round < ROUNDS; round++) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  await page.goto(pathToFileURL(path).href);
  console.log(await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))))), "open");
  for (const [name, selector, how = {}] of actions) {
    const times = await page.evaluate(timeOf, [selector, how]);
    times.forEach((time, isLater) => console.log(time, isLater ? `${name}, until the table has followed` : name));
  }
  await page.close();
}
await browser.close();
