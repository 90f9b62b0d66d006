import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import * as exported from "../../src/index.ts";
import { configFolder } from "../adapters/terminal/harness.ts";
import { callsThenSays, story } from "../support/story.ts";
import { library } from "./support.ts";

const { createBot, defineTool, RunError, SetupError } = exported;
const submit = (args) => ({ calls: [{ name: "submit", args }] });
const tool = (more = {}) => ({
  name: "page",
  description: "Page.",
  input: z.object({ who: z.string() }),
  run() {},
  ...more,
});

test("it exports little", () => {
  expect(Object.keys(exported).sort()).toEqual(["PlatformError", "RunError", "SetupError", "createBot", "defineTool"]);
});

test("settings as an object; questions at once get their own answers; it can start again", async () => {
  const { model, folder } = await configFolder();
  model.script(({ last }) => `Echo ${/q\d+/.exec(last)}`);
  const bot = await createBot({ settings: { dataDir: join(folder, "data"), models: { main: model.config } } });
  onTestFinished(() => bot.stop());
  await expect(bot.ask("q0")).rejects.toThrow("bot.start()");
  await bot.start();
  const names = Array.from({ length: 15 }, (_, index) => `q${index}`);
  expect(await Promise.all(names.map((name) => bot.ask(name)))).toEqual(names.map((name) => `Echo ${name}`));
  await Promise.all([bot.stop(), bot.start()]);
  expect(await bot.ask("q99")).toBe("Echo q99");
});

test("a tool runs only if it is read-only or allowed, with checked arguments", async () => {
  const ran = [];
  const run = (name) => (input, context) => {
    ran.push([name, input, context.channel]);
    return { paged: true };
  };
  const tools = ["asks", "allowed", "reads"].map((name) => tool({ name, run: run(name), readOnly: name === "reads" }));
  const { bot, model } = await library({ tools }, { defaults: { allow: ["allowed"] } });
  const calls = tools.map(({ name }) => ({ name, args: { who: "ana" } }));
  model.script(callsThenSays([...calls, { name: "reads", args: { who: 1 } }]));
  expect(await bot.ask("Page.")).toBe("Done.");
  expect(ran).toEqual(["allowed", "reads"].map((name) => [name, { who: "ana" }, "library:local"]));
  const expected = [/unattended/, /\{"paged":true\}/, /paged/, /Invalid arguments/];
  expect(model.requests[1].results).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

test("on Slack a custom tool waits for its card", async () => {
  const { bot: world, model, mention } = await story("slack", { start: false });
  const paged = [];
  const tools = [tool({ run: ({ who }) => paged.push(who) })];
  const bot = await createBot({ config: join(world.folder, "threadhand.yaml"), tools, log() {} });
  onTestFinished(() => bot.stop());
  await bot.start();
  model.script(callsThenSays([{ name: "page", args: { who: "ben" } }]));
  const thread = mention("Page Ben.");
  await thread.card("Approve");
  expect(paged).toEqual([]);
  await thread.click("Approve", "ben");
  await expect.poll(() => paged).toEqual(["ben"]);
});

test("structured output is corrected by the model until zod accepts it", async () => {
  const { bot, model } = await library();
  const schema = z.object({
    port: z.number().refine((port) => port % 2 === 0, "Must be even."),
    tag: z.string().default("x"),
  });
  const turns = ["In prose.", submit({ port: "eighty" }), submit({ port: 81 }), submit({ port: "80" })];
  model.script(() => turns.shift());
  expect(await bot.ask("Pick a port.", { schema })).toEqual({ port: 80, tag: "x" });
  expect(model.requests.at(-1).last).toContain("Must be even.");

  model.script(() => submit({ result: ["a", "bc"] }));
  expect(await bot.ask("List.", { schema: z.array(z.string().transform((word) => word.length)) })).toEqual([1, 2]);
  model.script(() => "Never in that form.");
  await expect(bot.ask("Pick.", { schema })).rejects.toMatchObject({ name: "RunError", reason: "failed" });
  await expect(bot.ask("When?", { schema: z.date() })).rejects.toThrow(SetupError);
});

test("a run that does not complete rejects with why", async () => {
  const { bot, model } = await library({}, { defaults: { maxSteps: 2 } });
  const reasonOf = (asking) => asking.catch((error) => error instanceof RunError && error.reason);
  model.script(() => ({ calls: [{ name: "current_time" }] }));
  expect(await reasonOf(bot.ask("Loop."))).toBe("limit");
  model.script(() => ({ text: "Half an ans", end: "length" }));
  expect(await reasonOf(bot.ask("Long."))).toBe("limit");
  model.script(() => ({ status: 401 }));
  expect(await reasonOf(bot.ask("Hi."))).toBe("failed");

  const controller = new AbortController();
  model.script(() => ({ text: ["Hm", () => controller.abort()], end: "hang" }));
  expect(await reasonOf(bot.ask("Hang.", { signal: controller.signal }))).toBe("stopped");
  model.script(() => ({ text: ["Hm", () => void bot.stop()], end: "hang" }));
  expect(await reasonOf(bot.ask("Hang."))).toBe("stopped");
});

test("mistakes are named before anything starts", async () => {
  const { folder } = await configFolder();
  const config = join(folder, "threadhand.yaml");
  expect(() => defineTool(tool({ name: "two words" }))).toThrow(SetupError);
  expect(() => defineTool(tool({ readonly: true }))).toThrow("readonly");
  expect(() => defineTool(tool({ input: z.string() }))).toThrow("z.object");
  expect(() => defineTool(tool({ readOnly: true, approvals: 2 }))).toThrow("never be asked");
  await expect(createBot({ config, tools: [tool({ name: "shell" })] })).rejects.toThrow("taken");
  await expect(createBot({ config, tools: [tool(), tool()] })).rejects.toThrow("taken");
  await expect(createBot({ config, middleware: [{ permissions() {} }] })).rejects.toThrow(/mean "permission"/);
  await expect(createBot({ config, adapters: [{ platform: "slack" }] })).rejects.toThrow("unused name");
  await expect(createBot({ config, settings: {} })).rejects.toThrow("Keep one");
  await expect(createBot({ settings: { models: { main: { provider: "demo" } } } })).rejects.toThrow("No real model");
});
