import { test } from "node:test";
import { becomes, open, pageOf, profileOf } from "./browser.js";

const [red, blue] = [{ team: "red" }, { team: "blue" }];
const path = pageOf(profileOf({
  types: ["cpu", "wall", "alloc_space"],
  samples: [
    { stack: "main;parse;scan", value: [3e9, 4e9, 0], labels: red },
    { stack: "main;parse;copy", value: [1e9, 4e9, 0], labels: red },
    { stack: "main;draw;copy", value: [6e9, 2e9, 2048], labels: blue },
  ],
}));

for (const isServed of [false, true]) {
  test(`Back, Forward and reload keep the type with its graph, from ${isServed ? "a server" : "a file"}`, async (t) => {
    const { page, says, draws, chooseTab } = await open(t, path, { isServed });
    await chooseTab("Heap");
    await page.goBack();
    await says("#total, .tab[aria-pressed=true]", "CPU 10.00 s | 10.00 s of cpu");
    const leaveAndReturn = () => page.goto("about:blank").then(() => page.goBack());
    for (const go of [() => page.goForward(), () => page.reload(), leaveAndReturn]) {
      await go();
      await says("#total, .tab[aria-pressed=true]", "Heap 2.00 KB | 2.00 KB of alloc_space");
      await draws(2, [["draw", 100]]);
    }
  });
}

test("a link holds the whole view", async (t) => {
  const first = await open(t, path);
  await first.chooseTab("Wall");
  await first.page.selectOption("#filter", "red · 8.00 s");
  await first.page.selectOption("#split", "Split by team");
  await first.page.click("#inverted");
  await first.onFrame("copy");
  await first.page.click("#sort-name");
  await first.page.click("#sort-name");
  await first.page.fill("#search", "a");
  const [text, boxes] = [await first.texts("main"), await first.boxes()];

  const second = await open(t, path, { hash: new URL(first.page.url()).hash, isServed: true });
  await becomes(() => second.texts("main"), text);
  await becomes(second.boxes, boxes);
  await second.lists([["parse", "0 0.0%", "4.00 s 50.0%"], ["main", "0 0.0%", "4.00 s 50.0%"]]);
});

test("a damaged or stale address gives a clean view", async (t) => {
  const { page, url, says, draws } = await open(t, path, { hash: "#%E0%A4%A&&=&type" });
  for (const hash of ["type=gone&zoom=gone&zoom=main&leaf=gone&function=gone&focus=gone", "label.team=green&label.gone=1&split=gone&group=red", "range=9_x&window=5_1&sort=now&compare=no"]) {
    await says("#notes", "10.00 s of cpu program system and allocators too narrow");
    await page.goto(`${url}#${hash}`);
    await draws(2, [["draw", 60], ["parse", 40]]);
  }
  await says("#chips, #cautions, [aria-sort]", " |  | Self");
});

test("the zoom and the filter outlast a change of type or direction", async (t) => {
  const { page, says, draws, onFrame, chooseTab } = await open(t, path);
  await onFrame("parse");
  await chooseTab("Wall");
  await draws(3, [["scan", 50], ["copy", 50]]);
  await chooseTab("Heap");
  await says("#cautions", /do not go on to parse/);
  await chooseTab("CPU");
  await page.click("#inverted");
  await draws(1, [["scan", 75], ["copy", 25]]);
  await says(".chip", "Under parse");
  await page.click("#top-down");
  await draws(2, [["parse", 100]]);

  await page.selectOption("#filter", "red · 4.00 s");
  await chooseTab("Heap");
  await says(".chip, #empty h2", "team=red | No alloc_space samples are left");
  await chooseTab("Wall");
  await says("#total", "8.00 s of wall, 80.0% of the profile");
});
