import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { becomes, newPath, open, pageOf, profileOf } from "./browser.js";

test("a row picks one function, with its callers and callees", async (t) => {
  const samples = [
    { stack: "main;login;hash_password", value: 5e9 }, { stack: "main;login;hash", value: 1e9 },
    { stack: "main;index;hash;hash;mix", value: 3e9 }, { stack: "main", value: 1e9 },
  ];
  const { page, says, lists, draws, boxes, chooseRow } = await open(t, pageOf(profileOf({ samples })));
  await chooseRow("hash");
  await says("#rows .current", "1.00 s 10.0% 4.00 s 40.0% hash shop");
  await says("#function .facts", "Total 4.00 s (40.0%) Self 1.00 s (10.0%) shop");
  assert.deepEqual((await boxes("marks")).map(({ depth, percent }) => [depth, percent]), [[3, 10], [3, 30], [4, 30]]);
  await says(".callers .relative", "3.00 s 30.0% index | 3.00 s 30.0% hash | 1.00 s 10.0% login");
  await says(".callees .relative", "3.00 s 30.0% hash | 3.00 s 30.0% mix");
  await page.click(".callers h3 button");
  await draws(2, [["hash", 75], ["login", 25]]);
  await page.click("#top-down");
  await says(".chip", "Callees of hash");
  await draws(3, [["mix", 75]]);
  await page.click(".chip");
  await page.click(".callers .relative >> text=login");
  await says("#function h2", "login");
  await page.click("#sort-total");
  await lists([["main", "1.00 s 10.0%", "10.00 s 100.0%"], ["login", "0 0.0%", "6.00 s 60.0%"]]);
});

test("every one of thousands of functions is in the table", async (t) => {
  const samples = Array.from({ length: 3000 }, (_, index) => ({ stack: `f${index}`, value: 3000 - index }));
  const { says, press } = await open(t, pageOf(profileOf({ samples })));
  await says("#table-title", "3,000 functions");
  await press("t", "End");
  await says("#rows .current", "1 ns <0.1% 1 ns <0.1% f2999 shop");
});

test("the table looks through plumbing, except while a thread runs", async (t) => {
  const samples = [
    { stack: "main;load;read", value: 6e9, labels: { state: "waiting" } },
    { stack: "main;load;malloc", value: 3e9, labels: { state: "running" } },
    { stack: "poll", value: 1e9, labels: { state: "waiting" } },
  ];
  const profile = profileOf({ types: ["wall", "delay"], samples });
  const { page, lists, says, onFrame, chooseTab } = await open(t, pageOf(profile));
  await lists([["load", "6.00 s 60.0%", "9.00 s 90.0%"], ["malloc", "3.00 s 30.0%", "3.00 s 30.0%"], ["poll", "1.00 s 10.0%", "1.00 s 10.0%"]]);
  await chooseTab("Locks");
  await lists([["load", "9.00 s 90.0%", "9.00 s 90.0%"]]);
  await onFrame("read");
  await says("#function", /^read Copy Total 6.00 s .* The table counts this as its callers/);
  await page.getByLabel("count as their callers").uncheck();
  await lists([["read", "6.00 s 60.0%", "6.00 s 60.0%"]]);
  await (await open(t, pageOf("--all-frames", profile))).lists([["read", "6.00 s 60.0%", "6.00 s 60.0%"]]);
});

test("lines are shown, and source only when it was put in", async (t) => {
  const file = newPath("c");
  writeFileSync(file, "int sum(void) {\n  a = b<i>c;\n  return add();\n}\n");
  const at = (line) => ({ name: "sum", file, line });
  const profile = profileOf({ samples: [{ stack: [at(2)], value: 3e9 }, { stack: [at(3), "add"], value: 1e9 }] });
  const plain = await open(t, pageOf(profile));
  await plain.draws(1, [["sum", 100]]);
  await becomes(() => plain.texts(".file h3, .file tbody tr"), [file, "3.00 s 3.00 s 2", "1.00 s 3"]);
  await plain.says("#function > p.faint", /--with-source/);
  const { says } = await open(t, pageOf("--with-source", profile));
  await says(".file tbody tr", "1 int sum(void) { | 3.00 s 3.00 s 2 a = b<i>c; | 1.00 s 3 return add(); | 4 }");
  await says(".file .warning", /has changed since/);
});
