import assert from "node:assert/strict";
import { test } from "node:test";
import { becomes, open, pageOf, profileOf } from "./browser.js";

const on = (id, state) => ({ thread_id: String(id), thread_name: id === 1 ? "loop" : "pool", state });
const wall = profileOf({
  types: ["wall"],
  samples: [
    { stack: "main;early", value: 4e9, labels: on(1, "running"), at: [0, 4] },
    { stack: "main;late", value: 6e9, labels: on(1, "waiting"), at: [4, 6] },
    { stack: "main;help", value: 2e9, labels: on(2, "runnable"), at: [8, 2] },
    { stack: "main;timeless", value: 1e9, labels: on(3, "waiting") },
  ],
});
const stall = profileOf({
  types: ["stall"],
  samples: [
    { stack: "main;early", value: 1e9, labels: on(1, "running"), at: [3, 1] },
    { stack: "main;late", value: 1e9, labels: on(1, "waiting"), at: [4, 1] },
    { stack: "main;late", value: 5e8, labels: on(1, "waiting"), at: [7, 0.5] },
  ],
});
const heap = profileOf({ types: ["alloc_space"], samples: [1024, 2048].map((value, index) => ({ stack: "main", value, labels: on(1, "running"), at: [2 + 3 * index, 0] })) });
const inUse = profileOf({ types: ["inuse_space"], samples: [{ stack: "main", value: 4096 }] });
const path = pageOf(wall, stall, heap, inUse);

/** Where a moment is, in a lane. */
async function pointAt(page, seconds, selector = "#overview") {
  const { x, y, width, height } = await page.locator(selector).first().boundingBox();
  return { x: x + (width * seconds) / 10, y: y + height / 2 };
}
const pickedSeconds = (page) => page.$$eval("#from, #to", (fields) => fields.map(({ value }) => Math.round(10 * value) / 10));

test("a range cuts marks in proportion, and says what it cannot cut", async (t) => {
  const { page, says, lists, chooseTab } = await open(t, path);
  await page.fill("#from", "2");
  await page.press("#from", "Tab");
  await page.fill("#to", "5");
  await page.press("#to", "Enter");
  await says("#total", "4.00 s of wall, 30.8% of the profile");
  await lists([["early", "2.00 s 50.0%", "2.00 s 50.0%"], ["late", "1.00 s 25.0%", "1.00 s 25.0%"], ["timeless", "1.00 s 25.0%", "1.00 s 25.0%"]]);
  await says("#cautions", "1.00 s of this has no times, and is counted whatever the range.");
  await chooseTab("Heap");
  await says("#total, #cautions", "4.00 KB of inuse_space | The range does not apply: inuse_space is the state at the end, and has no times.");
  await page.selectOption("#type", "alloc_space");
  await page.reload();
  await says("#total", "1.00 KB of alloc_space, 33.3% of the profile");
});

test("a mouse and the keys pick a range", async (t) => {
  const { page, says, press } = await open(t, path);
  const drag = async (...moments) => {
    const [from, to] = await Promise.all(moments.map((seconds) => pointAt(page, seconds)));
    await page.mouse.move(from.x, from.y);
    await page.mouse.down();
    await page.mouse.move(to.x, to.y);
    await page.mouse.up();
  };
  await drag(6, 2);
  await drag(6, 8);
  assert.deepEqual(await pickedSeconds(page), [2, 8]);
  await page.click("#magnify");
  await drag(2.5, 5);
  assert.deepEqual(await pickedSeconds(page), [3.5, 5]);
  await page.goBack();
  await page.click("#magnify");
  await page.focus(".summary");
  await press("Escape", "ArrowRight", "ArrowRight", "Shift+ArrowRight");
  await says(".chip", "0.50 s to 1.50 s (1.00 s)");
});

test("a finger picks a range", async (t) => {
  const { page, says } = await open(t, path, { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true, colorScheme: "dark" });
  const session = await page.context().newCDPSession(page);
  for (const [type, seconds] of [["touchStart", 1], ["touchMove", 3], ["touchMove", 6], ["touchEnd"]]) {
    await session.send("Input.dispatchTouchEvent", { type, touchPoints: seconds ? [await pointAt(page, seconds)] : [] });
  }
  await says(".chip", /^[\d.]+ s to/);
  assert.deepEqual(await pickedSeconds(page), [1, 6]);
});

test("lanes show states and stalls, and a click picks either", async (t) => {
  const { page, says, draws } = await open(t, path);
  await says("#threads .lane-name", "loop 1 | pool 2");
  const spans = await page.$eval("#threads canvas", ({ boxes, clientWidth }) => ["running", "waiting", "stall"].map((name) => {
    const own = boxes.filter(({ color }) => color === getComputedStyle(document.body).getPropertyValue(`--${name}`));
    return [own[0].x, own.at(-1).x + own.at(-1).width].map((x) => Math.round((100 * x) / clientWidth) / 10);
  }));
  assert.deepEqual(spans, [[0, 4], [4, 10], [3, 7.5]]);
  assert.deepEqual(await page.locator("#stalls option").allTextContents(), ["2 stalls", "2.00 s at 3.000 s, loop 1", "500.00 ms at 7.000 s, loop 1"]);
  await page.click("#threads >> text=pool");
  await draws(2, [["help", 100]]);
  const { x, y } = await pointAt(page, 3.5, "#threads canvas");
  await page.mouse.click(x, y);
  await says("#total, .chip", "2.00 s of stall, 80.0% of the profile | 3.00 s to 5.00 s (2.00 s) | thread_id=1");
  await page.selectOption("#stalls", { index: 2 });
  await draws(2, [["late", 100]]);
});

test("a thousand threads take little room, and each can be reached", async (t) => {
  const samples = Array.from({ length: 1000 }, (_, index) => ({ stack: `job${index}`, value: (index + 1) * 1e6, labels: on(index + 2, "running"), at: [index / 200, 1] }));
  const { page, says, draws, press } = await open(t, pageOf(profileOf({ samples })));
  await says("#thread-count, #threads-0", "1,000 threads | pool 1001");
  assert.ok((await page.locator("#timeline").boundingBox()).height < 200);
  await page.focus("#threads");
  await press("End", "Enter");
  await draws(1, [["job0", 100]]);
  await page.click("#thread-count");
  await becomes(() => page.isHidden("#threads"), true);
});
