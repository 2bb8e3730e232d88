import assert from "node:assert/strict";
import { test } from "node:test";
import { becomes, open, pageOf, profileOf } from "./browser.js";

const scope = `shop::Ledger<${"std::pair<std::basic_string<char>, std::vector<int>>, ".repeat(6)}int>::`;
const methods = ["insert", "erase", "operator<<", "operator()"];
const longNames = methods.map((method) => `${scope}${method}(std::function<void (int)> const&) const`);
const path = pageOf(profileOf({
  samples: [
    { stack: "main;Spin", value: 4e9 },
    ...longNames.map((name) => ({ stack: ["main", "books", name], value: 1e9 })),
    { stack: `main;${"a".repeat(60)}!`, value: 2e9 - 1e6 },
    { stack: "main;rare;needle", value: 1e6 },
  ],
}));

test("a bad pattern says so, and a slow one is stopped", async (t) => {
  const { page, says, draws, onFrame } = await open(t, path);
  await page.fill("#search", "/spin(/");
  await says("#matches", "Bad pattern: Unterminated group");
  await page.fill("#search", "/spin/");
  await says("#matches", "No matches");
  await page.fill("#search", "/^(a+)+$/");
  await onFrame("books");
  await draws(2, [["books", 100]]);
  await says("#matches", "The pattern took too long, and was stopped.");
  await page.click("#reset");
  await page.fill("#search", "/spin/gi");
  await says("#matches", "1 function: 4.00 s (40.0%)");
});

test("matches are marked in narrow frames and in ancestors, and no frame is redrawn", async (t) => {
  const { page, says, draws, boxes, onFrame, press } = await open(t, path);
  await page.focus("#search");
  const drawings = () => page.$eval("#frames", (canvas) => canvas.drawings);
  const before = await drawings();
  await page.keyboard.type("needle");
  await says("#matches", "1 function: 1.00 ms (<0.1%)");
  assert.equal(await drawings(), before);
  const [{ width }] = await boxes();
  assert.deepEqual((await boxes("marks")).map((box) => [box.depth, box.x + box.width > width - 2, box.width]), [[2, true, 3]]);
  await press("Enter");
  await says("#details", /^needle 1.00 ms/);

  await onFrame("books");
  await page.fill("#search", "main");
  await draws(1, [["main", 100]], "marks");
});

test("long names keep their method, and can be copied", async (t) => {
  const { page, boxes, says, press } = await open(t, path);
  const labels = (await boxes()).filter(({ depth }) => depth === 3).map(({ label }) => label.text);
  assert.deepEqual(labels.map((label) => methods.find((method) => label.includes(method))), methods);
  await press("g", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowDown", "Enter");
  await says("#details .method", "insert(…) const");
  await page.click("#copy-frame");
  await becomes(() => page.evaluate(() => navigator.clipboard.readText()), longNames[0]);
  await page.click("#function h2", { clickCount: 3 });
  assert.equal((await page.evaluate(() => String(getSelection()))).trim(), longNames[0]);
});

test("the keyboard reaches narrow frames, keeps its place, and is soon in the table", async (t) => {
  const { page, says, draws, press } = await open(t, path);
  await press("g", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight", "ArrowRight", "Enter");
  await draws(3, [["needle", 100]]);
  await press("ArrowDown", "Backspace");
  await draws(1, [["main", 100]]);
  await says("#details", /^needle /);
  await press("ArrowUp", "ArrowLeft", "Escape");
  await says("#details", /^a+ ?a+! 2.00 s/);
  await press(...Array(7).fill("Tab"));
  assert.equal(await page.evaluate(() => document.activeElement.id), "rows");
  await press("Home");
  await says("#function h2", "Spin");
});

test("a stack of 20,000 frames is drawn, searched and inverted", async (t) => {
  const stack = Array.from({ length: 20_000 }, (_, depth) => (depth === 19_999 ? "bottom" : `step${depth % 3}`));
  const { page, says, draws, lists, press } = await open(t, pageOf(profileOf({ samples: [{ stack, value: 1e9 }] })));
  await lists([["bottom", "1.00 s 100.0%", "1.00 s 100.0%"]]);
  assert.ok((await page.locator("#rows").boundingBox()).y < 1000);
  await page.fill("#search", "bottom");
  await press("Enter");
  await draws(20_000, [["bottom", 100]]);
  await page.click("#inverted");
  await page.click("#next-match");
  await draws(1, [["bottom", 100]]);
  await says("#details", /^bottom /);
});

test("a large graph opens where it branches, and its table follows a zoom", async (t) => {
  const trunk = Array.from({ length: 600 }, (_, depth) => `step${depth}`);
  const samples = Array.from({ length: 900 }, (_, index) => ({ stack: [...trunk, index % 3 ? "most" : "some", `leaf${index}`], value: 1e7 }));
  const { page, says, draws, onFrame, boxes } = await open(t, pageOf(profileOf({ samples })), { hash: "#search=step599" });
  await draws(601, [["most", 67], ["some", 33]]);
  await onFrame("some");
  await says("#function .facts", /^Total 3.00 s \(33.3%\)/);
  await says("#table-title", "1 of 901 functions in the zoom");
  await page.$eval("#graph", (graph) => (graph.scrollTop = 0));
  await draws(1, [["step0", 100]]);
  assert.deepEqual((await boxes("marks")).map(({ percent, height }) => [percent, height]), [[100, 3]]);
});

/** The ratio that WCAG defines, of two colours as #rrggbb. */
function contrast(...colors) {
  const [dark, light] = colors.map((color) => [0.2126, 0.7152, 0.0722].reduce((sum, weight, index) => {
    const channel = parseInt(color.substr(1 + 2 * index, 2), 16) / 255;
    return sum + weight * (channel <= 0.04045 ? channel / 12.92 : ((channel + 0.055) / 1.055) ** 2.4);
  }, 0)).sort((a, b) => a - b);
  return (light + 0.05) / (dark + 0.05);
}

test("on a phone in the dark, a tap shows figures and everything can be read", async (t) => {
  const phone = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true, colorScheme: "dark" };
  const { page, says, boxes, onFrame, draws } = await open(t, path, phone);
  await onFrame("books", "tap");
  await says("#details", "books 4.00 s (40.0%) · self 0 (0.0%)");
  await draws(1, [["main", 100]]);
  for (const { color, label } of await boxes()) assert.ok(contrast(color, label.color) >= 4.5, label.text);
  await page.locator("#graph").tap({ position: { x: 20, y: 63 } });
  await says("#function h2", longNames[0]);
  assert.ok((await page.locator("#rows .name-column").first().boundingBox()).width > 340);
  assert.deepEqual(await page.$eval("#details .method", (one) => [one.scrollWidth <= one.clientWidth, document.documentElement.scrollWidth]), [true, 390]);
});
