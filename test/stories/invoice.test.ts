import fc from "fast-check";
import { expect, it } from "vitest";
import type { Reply } from "../support/model.ts";
import { story } from "../support/story.ts";
import { until } from "../support/thread.ts";

const TROUBLES = ["tool", "429", "500", "cut", "early", "silent", "stop", "crash"] as const;
const Step = fc.record({
  trouble: fc.constantFrom(...TROUBLES),
  input: fc.integer({ min: 1000, max: 9000 }),
  cached: fc.integer({ min: 0, max: 999 }),
  output: fc.integer({ min: 1, max: 900 }),
});
const Runs = fc.array(fc.array(Step, { minLength: 1, maxLength: 3 }), { minLength: 8, maxLength: 8 });
const samples = fc.sample(Runs, { seed: 5, numRuns: 2 });

it("the seeded runs meet every kind of trouble", () => {
  const met = samples.flat().flatMap((steps) => {
    const stop = steps.findIndex(({ trouble }) => trouble === "stop");
    return steps.slice(0, stop < 0 ? undefined : stop + 1).map(({ trouble }) => trouble);
  });
  expect(new Set(met)).toEqual(new Set(TROUBLES));
});

it.each(samples.map((runs) => ({ runs })))(
  "the ledger equals the bill, with each gap marked (%#)",
  async ({ runs }) => {
    const { bot, model, mention } = await story("slack", { process: true });
    for (const steps of runs) {
      const left = [...steps];
      model.script((): Reply => {
        const { trouble, ...usage } = left.shift() ?? { trouble: undefined };
        const calls = [{ name: "current_time" }];
        if (trouble === "tool") return { calls, usage };
        if (trouble === "silent") return { calls, usage: null };
        if (trouble === "429" || trouble === "500") return { status: Number(trouble), retryAfter: 0 };
        if (trouble === "cut" || trouble === "early") return { text: "Half", end: trouble, usage };
        if (trouble === "stop") return { text: ["Half", () => thread.stop()], end: "hang", usage };
        if (trouble === "crash") return { text: ["Half", () => bot.restart()], end: "hang", usage };
        return "Done.";
      });
      const thread = mention("Go.");
      await thread.shows(/Done\.|Stopped|Failed/);
    }
    await until(() => bot.process.stderr.includes("run ended"));

    const { stdout } = await bot.cli("cost", "--json");
    const rows = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const bill = model.requests.filter(({ billed }) => billed);
    expect(rows.map(({ estimated }) => estimated)).toEqual(bill.map(({ reported }) => !reported));
    for (const [index, { billed, reported }] of bill.entries()) {
      const { input, cached, output } = billed;
      const row = rows[index];
      if (reported) {
        expect(row).toMatchObject({ input: input - cached, cachedInput: cached, output });
        expect(row.usd).toBe(((input - cached) * 3000 + cached * 300 + output * 15_000) / 1e9);
      } else expect(row.usd).toBeGreaterThan(0);
    }
  },
);
