import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { promisify } from "node:util";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { parsePeriod } from "../../src/base/calendar.ts";
import { formatOf, printRows } from "../../src/cli/table.ts";
import { accountsOver, costliestOver } from "../../src/ledger/summary.ts";
import { books, cents, NOON, PLACE, simulated, spend, tokens, unpriced } from "./support.ts";

const DAY = 86_400_000;

function costIn(folder: string, yaml: string) {
  const config = join(folder, "threadhand.yaml");
  writeFileSync(config, yaml);
  return async (...args: string[]) => {
    const argv = ["--import", "tsx", "src/cli/main.ts", "cost", "--config", config, ...args];
    return (await promisify(execFile)(process.execPath, argv, { env: {} })).stdout;
  };
}

test("/cost shows this channel's day and month, budget, savings, chart and splits", async () => {
  const { meter, report } = await books();
  await spend(meter(), tokens({ input: 1000, cachedInput: 100_000, output: 800 }));
  await spend(meter({}, { ...PLACE, thread: "slack:C1:2" }), cents(12), {
    at: NOON - 2 * DAY,
    user: { id: "slack:U2", name: "Second" },
  });
  await spend(meter({}, { channel: "slack:C2", thread: "slack:C2:1" }), cents(77));
  const threadTotal = { cost: 30_000_000, calls: 1, unpriced: 0 };
  expect(await report("", { budget: { daily: 5, monthly: 100 }, threadTotal })).toBe(`**Spend in this channel**

- **Today: $0.0300** · 1 call · 101,000 tokens in, 800 out
- **This month: $0.1500** · 2 calls · 101,000 tokens in, 12,800 out
- This thread, since it began: $0.0300 · 1 call
- Budget left today: $4.97 of $5.00
- Budget left this month: $99.85 of $100.00
- Caching saved $0.1800 on 100,000 tokens.

**This month, by day**
\`\`\`
11-16 ████████████ $0.1200
11-17 ░░░░░░░░░░░░ $0.0000
11-18 ███░░░░░░░░░ $0.0300
\`\`\`

**This month, by person**
- Second: $0.1200 · 1 call
- Requester: $0.0300 · 1 call

**This month, by model**
- big-1: $0.1500 · 2 calls

**This month, costliest threads**
- Removed thread \`slack:C1:2\`: $0.1200 · 1 call
- Removed thread \`slack:C1:1\`: $0.0300 · 1 call

Amounts are in US dollars, and days in \`UTC\`.`);
});

test("every list adds up to the total as it is shown", async () => {
  const outputs = fc.array(fc.oneof(fc.integer({ min: 1, max: 30 }), fc.integer({ min: 1, max: 90_000 })), {
    minLength: 2,
    maxLength: 8,
  });
  const units = (amount: string) => Math.round(Number(amount) * 1e6);
  const addsUp = fc.asyncProperty(outputs, async (counts) => {
    const { meter, report } = await books();
    for (const [i, output] of counts.entries()) {
      const call = { at: NOON - i * DAY, user: { id: `slack:U${i}`, name: `P${i}` } };
      await spend(meter({}, { ...PLACE, thread: `t${i}` }), tokens({ output }), call);
    }
    const [, summary, ...lists] = (await report("month")).split("\n\n").slice(0, -1);
    const amountsIn = (text: string) => [...text.matchAll(/(?<!under )\$([\d.]+)/g)].map(([, amount]) => units(amount));
    expect(lists.map((list) => amountsIn(list).reduce((sum, each) => sum + each))).toEqual(
      Array(4).fill(amountsIn(summary)[0]),
    );
    expect(lists.slice(1).join()).not.toMatch(/\$0\.0+ /);
  });
  await fc.assert(addsUp, { seed: 1, numRuns: 20, examples: [[[5, 5, 5, 5]], [[33_333, 33_333, 33_335, 1]]] });
});

test("a thread's total that includes an estimate is marked", async () => {
  const threadTotal = { cost: 30_000_000, calls: 2, unpriced: 0, estimated: true };
  expect(await (await books()).report("", { threadTotal })).toContain(
    "since it began: $0.0300 · 2 calls (includes an estimate)",
  );
});

test("the costliest threads of many channels take one reading of the ledger", async () => {
  const { open, store } = await books();
  const writer = open();
  for (let i = 0; i < 510; i++)
    await spend(writer.meter({ channel: `slack:C${i % 50}`, thread: `t${i}` }, {}), tokens({ output: i + 1 }));
  const days = await open().spendOn(["2026-11-18"]);
  const reads = vi.spyOn(store, "get");
  const { top, count } = await costliestOver(days, accountsOver(days), 2);
  expect([count, top]).toMatchObject([
    510,
    [
      ["t509", { channel: "slack:C9" }],
      ["t508", { channel: "slack:C8" }],
    ],
  ]);
  expect(reads).toHaveBeenCalledTimes(1);
});

test("unpriced calls never read as free", async () => {
  const { meter, report } = await books();
  await spend(meter(), cents(1), { model: unpriced });
  expect(await report()).toContain("**Today: unpriced**");
  expect(await report()).not.toContain("$0");
  await spend(meter(), cents(1));
  expect(await report()).toContain("**Today: $0.0100 + 1 unpriced**");
});

test("simulated spend is marked, and set aside once there is real spend", async () => {
  const { meter, report } = await books();
  await spend(meter(), cents(2), { model: simulated });
  expect(await report()).toMatch(/^\*\*Simulated spend.*Today: \$0\.0300/s);
  await spend(meter(), cents(1));
  expect(await report()).toMatch(/^\*\*Spend in.*Today: \$0\.0100.*Not counted: \$0\.0300 of simulated/s);
});

test("names and a bad period stay text", async () => {
  const { meter, report } = await books();
  await spend(meter(), cents(1), { user: { id: "__proto__", name: "**[x](y)**\n# <!channel>" } });
  expect(await report()).toContain("- \\*\\*\\[x\\](y)\\*\\* # <\u200b!channel>: $0.0100");
  expect(await report("*soon*")).toMatch(/^`\*soon\*` is not a period that I know\. Try today, /);
});

test.for([
  [" Last  Month ", "2025-12-01", "2025-12-31"],
  ["this week", "2025-12-29", "2026-01-02"],
  ["yesterday", "2026-01-01", "2026-01-01"],
  ["2024-02", "2024-02-01", "2024-02-29"],
  ["2025-02-30", undefined, undefined],
  ["2025-13", undefined, undefined],
])("the period %j", ([text, first, last]) => {
  const days = parsePeriod(text, "2026-01-02")?.days;
  expect([days?.at(0), days?.at(-1)]).toEqual([first, last]);
});

test("a cold report reads snapshots and not the log, and says the same without them", async () => {
  const { open, report, store } = await books();
  const ledgers = [open(), open()];
  for (let i = 0; i < 710; i++) {
    await spend(ledgers[i % 3 ? 0 : 1].meter({ ...PLACE, thread: `t${i % 90}` }, {}), tokens({ output: i + 1 }));
  }
  const reads = vi.spyOn(store, "getMany");
  const fromSnapshots = await report("today");
  expect(reads.mock.calls.flat(2).filter((key) => key.includes("11-18")).length).toBeLessThan(50);
  expect(fromSnapshots).toContain("$2.52** · 710 calls");
  expect(fromSnapshots).toContain("`t79`: $0.03 · 8 calls");
  // The five that are listed cost $0.1564, and the rest makes up the total.
  expect(fromSnapshots).toContain("- 85 more: $2.37 · 670 calls");
  await store.delete("ledger-sums:2026-11-18", "ledger-threads:2026-11-18:0");
  expect(await report("today")).toBe(fromSnapshots);
});

test("threadhand cost reads every channel while the store is open elsewhere, with no keys set", async () => {
  const { meter, dataDir } = await books();
  await spend(meter(), cents(3), { user: { id: "slack:U1", name: "=1+1" } });
  await spend(meter({}, { channel: "discord:2", thread: "discord:3" }), cents(1), { model: unpriced });
  await spend(meter(), cents(2), { model: simulated });
  const cost = costIn(dataDir, "dataDir: .\nmodels: { main: { provider: anthropic } }\n");

  expect(
    (await cost("--json"))
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    {
      at: "2026-11-18T12:00:00.000Z",
      ...PLACE,
      user: "slack:U1",
      model: "main",
      output: 3000,
      usd: 0.03,
      estimated: false,
    },
    { channel: "discord:2", usd: null },
    { simulated: true, usd: 0, simulatedUsd: 0.03 },
  ]);
  const csv = await cost("2026-11", "--csv", "--channel", "slack:C1");
  expect(csv).toContain(",'=1+1,");
  expect(csv).not.toContain("discord");
  expect(await cost("2026-11", "--csv", "--channel", "C1")).toBe(csv);
  expect(await cost("2026-11", "--channel", "C1")).toBe(await cost("2026-11", "--channel", "slack:C1"));
  expect(await cost("2026-11", "--channel", "ops")).toContain("no calls. If that is a name, give its id");
  const summary = await cost("2026-11");
  expect(summary).toMatch(/all channels +\$0\.0300 \+ 1 unpriced +2 .*\nslack:C1 \(simulated\)/);
  expect(summary).toMatch(/by model\n.*\nbig-1 +\$0\.0300 \+ 1 unpriced +2 /);
  expect(summary).toMatch(/by person\n.*\n.* slack:U1 +\$0\.0300 \+ 1 unpriced +2\n/);
  expect(summary).toMatch(/costliest threads\n.*\nslack:C1 +slack:C1:1 +\$0\.0300 +1 +\(removed\)\ndiscord:2 /);
  await expect(cost("soon")).rejects.toThrow(/"soon" is not a period\.\s+Try today/);
});

test("threadhand cost tells what is left of each budget", async () => {
  const { meter, dataDir } = await books();
  await spend(meter(), cents(3), { at: Date.now() });
  const config = "dataDir: .\nbudget: { monthly: 100 }\ndefaults: { budget: { monthly: 5 } }\n";
  expect(await costIn(dataDir, config)()).toMatch(
    /the whole bot +[\d-]+ +\$100\.00 +\$0\.0300 +\$99\.97\nslack:C1 +[\d-]+ +\$5\.00 +\$0\.0300 +\$4\.97\n/,
  );
});

test("cells stay text in a spreadsheet and in a terminal", async () => {
  const row = {
    formula: " @SUM(A1)",
    quoted: 'a "b",\nc',
    escape: "\u001b[2J\u009b",
    amount: -2,
    tiny: 1e-7,
    none: null,
  };
  const printed = async (format) => {
    const out = new PassThrough({ encoding: "utf8" });
    await printRows([row], format, out);
    return out.read();
  };
  expect(await printed("csv")).toContain(`\n' @SUM(A1),"a ""b"",\nc",\\u{1b}[2J\\u{9b},-2,0.0000001,\n`);
  expect(await printed("table")).toMatch(/^[ -~]+\n[ -~]+\n$/);
  expect(await printed("json")).toMatch(/^[ -~]+\n$/);
  expect(JSON.parse(await printed("json"))).toEqual(row);
  expect(() => formatOf({ json: true, csv: true })).toThrow("Choose one");
});
