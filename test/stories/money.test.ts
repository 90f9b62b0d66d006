import { beforeEach, describe, expect, it } from "vitest";
import { setDate } from "../support/clock.ts";
import { newGate } from "../support/gate.ts";
import { dollarsIn, ledgerOf } from "../support/ledger.ts";
import { liftSlackPacing } from "../support/pacing.ts";
import { answerTo } from "../support/private-messages.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";

const CLOCK = [{ name: "current_time" }];
/** Only output costs money, a cent for each thousand tokens, and each answer is a thousand long. */
const CENT_A_CALL = { main: { maxOutputTokens: 1000, price: { input: 0, output: 10, cachedInput: 0, cacheWrite: 0 } } };
const FULL = { output: 1000 };

beforeEach(liftSlackPacing);

describe.each(PLATFORMS)("on %s", (platform) => {
  it("counts calls that end in a tool call, and reports them only in their own channel", async () => {
    const { bot, chat, model, mention } = await story(platform, { config: { defaults: { budget: { daily: 5 } } } });
    const usage = { input: 1000, output: 100 };
    model.script(({ results }) => (results.length < 2 ? { calls: CLOCK, usage } : { text: "Noon.", usage }));
    const thread = mention("What time is it?");
    await thread.shows("$0.0135");
    model.script(() => "Hello.");
    await mention("Hi", { user: "ben" }).ended();

    thread.say("cost");
    const { text } = await thread.shows("This thread, since it began: $0.0135 · 3 calls");
    expect(text).toContain("3,100 tokens in, 320 out");
    expect(text).toContain("Budget left today: $4.99 of $5.00");
    expect(text).toMatch(/ana: \$0\.0135[\s\S]*ben: \$0\.0006/);
    expect(text).toContain("test-model: $0.0141 · 4 calls");
    expect(text).toMatch(/“What time is it\?” \(\d{4}-\d\d-\d\d\): \$0\.0135[\s\S]*“Hi”/);
    expect(await answerTo(chat, "cost", "month")).toContain("$0.0141");
    expect(await answerTo(chat, "cost", "", { channel: 1 })).toContain("no calls");
    expect(await answerTo(chat, "cost", "last month")).toContain("no calls");
    expect(model.requests).toHaveLength(4);
    expect(await ledgerOf(bot)).toHaveLength(4);
  });

  it("warns once, parks at the cap, and goes on after a restart when an approver allows more", async () => {
    const config = { models: CENT_A_CALL, defaults: { budget: { daily: 0.1 } } };
    const { bot, model, mention } = await story(platform, { config });
    model.script(({ results }) => ({ ...(results.length < 11 ? { calls: CLOCK } : { text: "Done." }), usage: FULL }));
    const thread = mention("Count slowly.");
    await thread.card("Allow more");
    expect(model.requests).toHaveLength(10);
    await thread.click("Allow more", "dee");
    await bot.restart();
    expect(model.requests).toHaveLength(10);

    await thread.click("Allow more", "ben");
    await thread.shows("Done.");
    await thread.shows("More allowed by ben");
    expect(model.requests).toHaveLength(12);
    expect(thread.count("is spent (")).toBe(1);
    expect(thread.text()).toContain("(80%)");
    await expect.poll(async () => (await bot.cli("audit", "--json")).stdout).toMatch(/"budget".*ben.*approved/);
  });
});

it("enters a stopped call as an estimate that counts against the budget", async () => {
  const { bot, chat, model, mention } = await story("slack", { config: { defaults: { budget: { daily: 1 } } } });
  model.script(() => ({ text: "word ".repeat(200), end: "hang" }));
  const thread = mention("lorem ".repeat(6000));
  await thread.shows("word word");
  thread.stop();
  await thread.shows(/Stopped[\s\S]*test-model.*~\$0\.0/);

  const [row, ...more] = await ledgerOf(bot);
  expect([row.estimated, more]).toEqual([true, []]);
  expect(row.usage.input).toBeGreaterThan(6000);
  expect(await answerTo(chat, "cost")).toMatch(/1 estimated[\s\S]*Budget left today: \$0\.9/);
});

it("parts days and months at midnight in the configured zone", async () => {
  setDate(Date.parse("2030-11-30T22:57:00Z"));
  const { chat, model, mention } = await story("slack", { config: { timezone: "Europe/Berlin" } });
  await mention("Late").ended();
  setDate(Date.parse("2030-11-30T23:00:01Z"));
  model.script(() => ({ text: "OK.", usage: { input: 200, output: 40 } }));
  await mention("Early").ended();
  expect(await answerTo(chat, "cost", "last month")).toMatch(/: \$0\.0006.* 1 call/);
  expect(await answerTo(chat, "cost", "today")).toMatch(/: \$0\.0012.* 1 call/);
});

describe("a budget", () => {
  it("holds when fifty threads race at it", async () => {
    const config = { models: CENT_A_CALL, defaults: { budget: { daily: 0.2 } } };
    const { bot, model, mention } = await story("slack", { config });
    model.script(() => ({ text: "Done.", usage: FULL, paceMs: 20 }));
    const threads = Array.from({ length: 50 }, (_, n) => mention(`Task ${n}`));
    await Promise.all(threads.map((thread) => thread.shows(/Done\.|has reached/)));
    expect(model.requests).toHaveLength(20);
    expect(dollarsIn(await ledgerOf(bot))).toBe(0.2);
    await expect.poll(() => threads.reduce((sum, thread) => sum + thread.count("is spent ("), 0)).toBe(1);
  });

  it("lets a run wait when only another's reservation is in the way", async () => {
    const config = { models: CENT_A_CALL, defaults: { budget: { daily: 0.015 } } };
    const { model, mention } = await story("slack", { config });
    const gate = newGate();
    model.script(() => ({ text: [gate.wait, "Done."] }));
    mention("First");
    await until(() => model.requests.length);
    const second = mention("Second");
    await second.shows("Working");
    expect(model.requests).toHaveLength(1);
    gate.open();
    await second.shows("Done.");
    expect(second.text()).not.toContain("has reached");
  });

  it.each([
    ["this run's budget", { defaults: { budget: { perRun: 0.02 } } }, { user: "ana" }],
    ["the requester's own daily budget", { defaults: { budget: { perPerson: { daily: 0.02 } } } }, { user: "ben" }],
    ["the whole bot's monthly budget", { budget: { monthly: 0.02 } }, undefined],
  ])("ends a run at %s", async (label, config, unaffected) => {
    const { model, mention } = await story("slack", { config: { models: CENT_A_CALL, ...config } });
    model.script(({ prompt }) => (prompt.includes("Loop") ? { calls: CLOCK, usage: FULL } : "Hello."));
    const thread = mention("Loop");
    await thread.shows(`has reached ${label}`);
    await thread.click("End run");
    await thread.shows(`The run ended at ${label}`);
    expect(model.requests).toHaveLength(2);
    await expect.poll(thread.controls).toEqual([]);
    await mention("Hi", { channel: 1, ...unaffected }).shows(unaffected ? "Hello." : `has reached ${label}`);
  });

  it("that is raised in one thread lets the others go on or ask afresh, also after a restart", async () => {
    const config = { models: CENT_A_CALL, defaults: { budget: { daily: 0.01 } } };
    const { bot, model, mention } = await story("slack", { config });
    model.script(() => ({ text: "Done.", usage: FULL }));
    await mention("Spend it all").shows("Done.");
    const [first, ...others] = ["One", "Two", "Three"].map((text) => mention(text));
    await Promise.all(others.map((thread) => thread.shows("$0.0100 of $0.0100 is spent")));
    await first.card("Allow more");
    await bot.restart();

    // This adds two cents: one for the first thread, and one that the others race for.
    await first.click("Allow more");
    await first.shows("Done.");
    await Promise.all(others.map((thread) => thread.shows("More was allowed in another thread")));
    await Promise.all(others.map((thread) => thread.shows(/Done\.|\$0\.0300 of \$0\.0300 is spent/)));
    expect(others.map((thread) => thread.count("Done.")).sort()).toEqual([0, 1]);
    await others.find((thread) => !thread.count("Done.")).click("Allow more");
    await until(() => others.every((thread) => thread.count("Done.")));
    expect(model.requests).toHaveLength(4);
  });

  it("on one run is raised by Allow more", async () => {
    const config = { models: CENT_A_CALL, defaults: { budget: { perRun: 0.01 } } };
    const { model, mention } = await story("slack", { config });
    model.script(({ results }) => ({ ...(results.length ? { text: "Done." } : { calls: CLOCK }), usage: FULL }));
    const thread = mention("Time?");
    await thread.click("Allow more");
    await thread.shows(/Done\.[\s\S]*\$0\.0200/);
  });

  it("that is smaller than one full answer shortens the answer instead of parking", async () => {
    const { bot, model, mention } = await story("slack", { config: { defaults: { budget: { daily: 0.1 } } } });
    model.script(callsThenSays(CLOCK));
    const thread = mention("Time?");
    await thread.shows("Done.");
    expect(thread.messages()).toHaveLength(1);

    model.script(({ body }) => ({ text: "Once", end: "length", usage: { output: Number(body.max_tokens) } }));
    thread.say("Write a novel.");
    await thread.shows(/held to [\d,]+ tokens, which is all that this channel's daily budget could pay for/);
    thread.say("continue");
    await thread.card("Allow more");
    expect(dollarsIn(await ledgerOf(bot))).toBeLessThanOrEqual(0.1);
  });

  it("on an unpriced model is refused at start, and without one the spend reads as unpriced", async () => {
    const config = { models: { main: { price: undefined } }, defaults: { budget: { daily: 5 } } };
    const { bot, chat, mention } = await story("slack", { config, start: false });
    await expect(bot.start()).rejects.toThrow("models.main.price");
    bot.configure({ defaults: { budget: undefined } });
    await bot.start();
    await mention("Hi").shows("unpriced");
    const report = await answerTo(chat, "cost");
    expect(report).toContain("unpriced");
    expect(report).not.toContain("$0");
  });
});
