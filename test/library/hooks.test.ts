import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { createBot } from "../../src/index.ts";
import { callsThenSays, story } from "../support/story.ts";
import { library } from "./support.ts";

const HOOKS = ["run", "step", "systemPrompt", "modelCall", "permission", "tool", "compaction"];
const WRITE = [{ name: "write_file", args: { path: "a.txt", content: "A" } }];
const EDITS = { defaults: { mode: "accept-edits" } };

const THROWS = {
  before: () => {
    throw new Error("Boom.");
  },
  after: async (_, next) => {
    await next();
    throw new Error("Boom.");
  },
};

async function writing(middleware, config: object = EDITS) {
  const world = await library({ middleware }, config);
  world.model.script(callsThenSays(WRITE));
  return { ...world, outcome: await world.bot.ask("Write.").catch((error) => error) };
}

/** Reads long pages until a small window is full. */
async function compacting(middleware) {
  let pages = 0;
  const run = () => `Page ${++pages}. ${"word ".repeat(700)}`;
  const tools = [{ name: "page", description: "Next page.", input: z.object({}), readOnly: true, run }];
  const small = (main) => ({ models: { main: { ...main, contextWindow: 8000, maxOutputTokens: 500 } } });
  const world = await library({ middleware, tools }, small);
  world.model.script(({ tools }) => ({
    ...(tools.length
      ? pages < 12
        ? { calls: [{ name: "page" }] }
        : { text: "Read." }
      : { text: "The model's summary." }),
    usage: null,
  }));
  return { ...world, outcome: await world.bot.ask("Read on.").catch((error) => error) };
}

function recorder(seen: string[], label = "") {
  const hook = (name) => async (_, next) => {
    seen.push(`${label}${name}(`);
    const result = await next();
    seen.push(")");
    return result;
  };
  return Object.fromEntries(HOOKS.map((name) => [name, hook(name)]));
}

test("hooks nest in a fixed order, with the first middleware outermost", async () => {
  const seen = [];
  const { bot } = await writing([recorder(seen), recorder(seen, "inner-")]);
  await bot.stop();
  const both = (name, within = "") => `${name}(inner-${name}(${within}))`;
  const step = both("step", both("systemPrompt") + both("modelCall"));
  expect(seen.join("")).toBe(both("run", step + both("permission") + both("tool") + step));
});

test("compaction lies within a step, around its model call", async () => {
  const seen = [];
  await compacting([recorder(seen)]);
  expect(seen.join("")).toContain("step(systemPrompt()compaction(modelCall()))");
});

test("what hooks return reaches the model, and what they alter does not", async () => {
  const infos = [];
  const { model, file } = await writing([
    {
      systemPrompt: async (_, next) => `${await next()} Be terse.`,
      async modelCall({ messages, model }, next) {
        messages[0].text = "Tampered.";
        infos.push({ model, ...(await next()) });
      },
      async tool(info, next) {
        infos.push(structuredClone(info));
        info.args.content = "Tampered.";
        await Promise.all([next(), next()]);
        return { output: "Rewritten." };
      },
    },
  ]);
  expect(model.requests[1]).toMatchObject({
    system: expect.stringMatching(/Be terse.$/),
    last: expect.stringContaining("Rewritten."),
  });
  expect(JSON.stringify(model.requests)).not.toContain("Tampered");
  expect([file("a.txt"), model.requests.length]).toEqual(["A", 2]);
  const requester = { id: "library:program", name: "program" };
  const ids = { run: expect.any(String), call: expect.any(String), channel: "library:local", requester };
  expect(infos.slice(1)).toEqual([
    { ...ids, tool: "write_file", args: WRITE[0].args },
    { model: "test-model", text: "Done.", failed: false },
  ]);
});

test("a permission hook can tighten a verdict, and cannot loosen one", async () => {
  const says = (verdict) => [{ permission: () => ({ verdict, reason: "The hook says so." }) }];
  const tightened = await writing(says("deny"));
  expect([tightened.file("a.txt"), tightened.model.requests[1].last]).toEqual([
    undefined,
    expect.stringContaining("hook says so"),
  ]);
  expect((await writing(says("allow"), {})).file("a.txt")).toBeUndefined();
  expect((await writing(says("allow"))).file("a.txt")).toBe("A");
});

test("a compaction hook can give the summary", async () => {
  const { model, outcome } = await compacting([{ compaction: ({ messages }) => `Ours, of ${messages[0].role}.` }]);
  expect(outcome).toBe("Read.");
  expect(model.requests.at(-1).prompt).toContain("Ours, of user.");
});

test.each([
  ["run", "before", 0],
  ["step", "before", 0],
  ["step", "after", 1],
  ["systemPrompt", "before", 0],
  ["systemPrompt", "after", 0],
  ["modelCall", "before", 0],
  ["modelCall", "after", 1],
])("a %s hook that throws %s next fails the run, and nothing is written", async (hook, when, modelCalls) => {
  const { outcome, file, model } = await writing([{ [hook]: THROWS[when] }]);
  expect(outcome).toMatchObject({ reason: "failed", message: expect.stringContaining("Boom.") });
  expect([file("a.txt"), model.requests.length]).toEqual([undefined, modelCalls]);
});

test.each(HOOKS.slice(0, 6))("a %s hook that does nothing lets nothing be written", async (hook) => {
  expect((await writing([{ [hook]() {} }])).file("a.txt")).toBeUndefined();
});

test.each([
  ["permission", "before", undefined],
  ["permission", "after", undefined],
  ["tool", "before", undefined],
  ["tool", "after", "A"],
])("a %s hook that throws %s next gives the model only the error", async (hook, when, content) => {
  const { outcome, file, model } = await writing([{ [hook]: THROWS[when] }]);
  expect([outcome, file("a.txt")]).toEqual(["Done.", content]);
  expect(model.requests[1].last).toContain("Boom.");
  expect(model.requests[1].last).not.toContain("a.txt");
});

test.each(["before", "after"])("a compaction hook that throws %s next leaves the history whole", async (when) => {
  const { outcome, model } = await compacting([{ compaction: THROWS[when] }]);
  expect(outcome).toMatchObject({ reason: "failed", message: expect.stringContaining("Boom.") });
  const { prompt, results } = model.requests.findLast(({ tools }) => tools.length);
  expect(prompt).not.toContain("summary");
  expect(results[0]).toContain("Page 1.");
});

test("a run hook that throws while its run waits withdraws the card", async () => {
  const { bot: world, model, mention } = await story("slack", { start: false });
  const middleware = [{ run: THROWS.after }];
  const bot = await createBot({ config: join(world.folder, "threadhand.yaml"), middleware, log() {} });
  onTestFinished(() => bot.stop());
  await bot.start();
  model.script(callsThenSays(WRITE));
  await mention("Write.").shows("Boom.");
  expect(world.file("a.txt")).toBeUndefined();
});
