import assert from "node:assert/strict";
import { test } from "node:test";
import { becomes, open, pageOf, profileOf, report } from "./browser.js";

const profileWith = (seconds, values) =>
  profileOf({ seconds, samples: Object.entries(values).map(([name, value]) => ({ stack: `main;${name}`, value })) });

test("a comparison shows what grew, shrank, came and went", async (t) => {
  const base = profileWith(10, { grows: 1e9, shrinks: 4e9, steady: 2e9, old: 3e9 });
  const { page, draws, lists, says, box, chooseRow } = await open(t, pageOf("--base", base, profileWith(20, { grows: 5e9, shrinks: 1.2e9, steady: 2.2e9, fresh: 1.6e9 })));
  await draws(2, [["▲ grows", 30], ["▼ shrinks", 26], ["steady", 21], ["▼ old", 15], ["▲ fresh", 8]]);
  const warmth = async (label) => {
    const { color } = await box(label);
    return Math.trunc((parseInt(color.slice(1, 3), 16) - parseInt(color.slice(5), 16)) / 50);
  };
  assert.deepEqual([await warmth("▲ grows") > 0, await warmth("▼ old") < 0, await warmth("steady") === 0], [true, true, true]);
  const rows = [["grows", "+4.00 s +400%"], ["old", "−3.00 s gone"], ["shrinks", "−2.80 s −70%"], ["fresh", "+1.60 s new"], ["steady", "~ +200.00 ms +10%"]];
  await lists(rows.map(([name, change]) => [name, change, change]));
  await chooseRow("old");
  await says(".callers .relative", "−3.00 s gone main");
  await says("#cautions", /The runs lasted 10.00 s and 20.00 s/);
  await page.selectOption("#measure", "rates");
  await says("#total", "1.00 s/s → 500.00 ms/s (−50%) of cpu");
  await page.selectOption("#measure", "shares");
  await lists([["grows", "+40.00 pt +400%", "+40.00 pt +400%"]]);
});

test("noise is judged as in the terminal", async (t) => {
  // Steps of a fifth of a sample, across the place where the verdict turns.
  const values = (first, step) => Object.fromEntries(Array.from({ length: 8 }, (_, index) => [`f${index}`, first + index * step]));
  const base = profileWith(10, values(1e9, 0));
  const now = profileWith(10, values(1.552e9, 2e6));
  for (const [sort, flags] of [["self", []], ["total", ["--sort", "total"]]]) {
    const { rows } = JSON.parse(report("--json", "--base", base, ...flags, now));
    const verdicts = rows.map(({ name, may_be_noise }) => [name, may_be_noise]);
    assert.equal(new Set(verdicts.filter(([name]) => name !== "main").map(([, verdict]) => verdict)).size, 2);
    const { page } = await open(t, pageOf("--base", base, now), { hash: `#sort=${sort}` });
    const read = (all, [key, count]) => all.slice(0, count).map((row) => [row.querySelector(".name").title, row.querySelector(`.${key}-column`).textContent.startsWith("~")]);
    await becomes(() => page.$$eval("#rows .row", read, [sort, rows.length]), verdicts);
  }
});
