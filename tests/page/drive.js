// Uses the flame graph page as a person would. TestRealChromium runs this.
import assert from "node:assert/strict";
import { test } from "node:test";
import { becomes, given, open, pageOf, profileOf, report } from "./browser.js";
import "./address_test.js";
import "./comparison_test.js";
import "./graph_test.js";
import "./table_test.js";
import "./timeline_test.js";

const { markup, thread } = given;
const less = "Cart<int>::operator<";

test("zoom, search, inversion and labels, from a server", async (t) => {
  const { page, draws, lists, onFrame, says, press, chooseTab } = await open(t, pageOf(given.shop), { isServed: true });
  await says("#total", "10.00 s of cpu");
  await draws(3, [["sort", 50], [less, 30]]);
  await lists([[less, "8.00 s 80.0%", "8.00 s 80.0%"], ["sort", "1.00 s 10.0%", "6.00 s 60.0%"]]);
  await onFrame("sort", "hover");
  await says("#tip", "sort 6.00 s (60.0%) self 1.00 s (10.0%)");
  await onFrame("sort");
  await draws(3, [["sort", 83]]);
  await press("Escape");
  await draws(3, [["sort", 50], [less, 30]]);

  for (const [text, found] of [["OPERATOR<", "8.00 s (80.0%)"], ["/^so.t$/", "6.00 s (60.0%)"], ["[u8", "1.00 s (10.0%)"]]) {
    await page.fill("#search", text);
    await says("#matches", `1 function: ${found}`);
  }
  await page.click("#inverted");
  await draws(1, [[less, 80], ["sort", 10], ["[u8; 4]\x1b[2J\n\u009b", 10]]);
  await page.click("#top-down");

  await chooseTab("Wall");
  await page.selectOption("#split", "Split by thread_name");
  await becomes(() => page.$eval("#frames", ({ boxes }) => boxes.slice(1, 3).map(({ label }) => label.text)), ["thread_name=worker", `thread_name=${thread}`]);
  await page.selectOption("#filter", { index: 2 });
  await says("#total", "6.00 s of wall, 30.0% of the profile");
  await draws(3, [[markup, 100]]);
  await onFrame(markup);
  await page.reload();
  await says("#function h2", markup);
  assert.deepEqual([await page.locator("img").count(), await page.evaluate(() => window.broken)], [0, undefined]);
});

test("the policy lets no other script run", async (t) => {
  const { page } = await open(t, pageOf(given.shop));
  page.removeAllListeners("console");
  const refused = await page.evaluate(() => new Promise((resolve) => {
    document.addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
    window.ran = () => resolve("it ran");
    document.body.append(Object.assign(document.createElement("script"), { textContent: "ran()" }));
  }));
  assert.equal(refused, "script-src-elem");
});

test("names that objects have are only names", async (t) => {
  const samples = [{ stack: "__proto__;constructor", value: 7, labels: { ["__proto__"]: "toString" } }, { stack: "all", value: 3 }];
  const hash = "#type=constructor&label.__proto__=toString&split=__proto__&function=__proto__&sort=__proto__";
  const { draws, says } = await open(t, pageOf(profileOf({ types: ["constructor", "__proto__"], samples })), { hash });
  await draws(1, [["__proto__=toString", 100]]);
  await says(".callees .relative", "7 ns 100.0% constructor");
  await says(".tab", "constructor 10 ns | __proto__ 10 ns");
});

test("the header says what this is", async (t) => {
  const samples = [
    { stack: "main", value: 6e9, labels: { recovered: "true" } }, { stack: "main;[unsampled]", value: 3e9 },
    { stack: "[truncated];main", value: 1e9 }, { stack: "idle", value: 5e9 },
  ];
  const { says } = await open(t, pageOf("--focus", "main", profileOf({ types: ["stall", "delay", "alloc_space", "wall", "cpu"], samples })));
  await says("h1", "shop");
  await says("#facts", /on till-7 May 1, 2024, 12:00:00 PM UTC 10.00 s long Filters: .*main/);
  await says(".tab", "CPU 10.00 s | Wall 10.00 s | Heap 9.31 GB | Locks 10.00 s | Stalls 10.00 s");
  await says("#gaps", "30.0% [unsampled] 10.0% [truncated] 60.0% recovered after a process died");
});

test("an empty type explains itself, and is not the one that opens", async (t) => {
  const description = { types: ["cpu", "delay", "contentions"], comments: ["timers were refused"] };
  const { page, says, chooseTab } = await open(t, pageOf(profileOf({ ...description, samples: [{ stack: "main", value: [0, 0, 4] }] })));
  await says("#total", "4 ns of contentions");
  await page.selectOption("#type", "delay");
  await says("#empty", /^No delay samples .*STACKBEAT_LOCK_RATE/);
  await chooseTab("CPU");
  await says("#empty", /^No cpu samples .*STACKBEAT_HZ.* timers were refused Show contentions$/);
  await page.click("#empty button");
  await says("#total", "4 ns of contentions");

  const empty = await open(t, pageOf(profileOf({ ...description, samples: [] })));
  await empty.press("i", "g", "ArrowDown");
  await empty.says("#empty", /^No cpu samples .* timers were refused$/);
});

test("a real run reads as it does in the terminal", async (t) => {
  const { page, says, chooseRow, texts } = await open(t, pageOf("--with-source", given.run), { hash: "#type=wall&range=0.15_0.35" });
  const [, total] = /^wall: (.+) in all/.exec(report("--type", "wall", "--from", "150ms", "--to", "350ms", given.run));
  const milliseconds = (text) => parseFloat(text) * (text.endsWith(" ms") ? 1 : 1000);
  // The page's times are in whole microseconds.
  assert.ok(Math.abs(milliseconds((await texts("#total strong"))[0]) / milliseconds(total) - 1) < 0.01, total);

  const stalls = JSON.parse(report("--stalls", "--json", "--limit", "0", given.run)).rows;
  assert.match(await page.textContent("#stalls option"), new RegExp(`^${stalls.length} stall`));
  await page.click(".chip");
  await page.fill("#search", "slow_wait");
  await chooseRow("slow_wait");
  await says(".callers .relative", /has_slow_turns/);
  await says(".file", /stalls\.c .*sleep/);
  await says("#threads .lane-name", /stalls \d+/);
  await page.screenshot({ path: given.screenshot });
});
