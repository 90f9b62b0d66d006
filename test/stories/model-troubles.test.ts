import { describe, expect, it } from "vitest";
import { ledgerOf } from "../support/ledger.ts";
import { story } from "../support/story.ts";

const isSummary = ({ system }) => system.startsWith("Summarise");
const withSpare = ({ model }) => ({
  models: { main: { fallback: "spare" }, spare: { ...model.config, model: "spare-1" } },
});

it("enters the tool arguments of a call that broke off", async () => {
  const { bot, model, mention } = await story("slack");
  const calls = [{ name: "write_file", args: { path: "a", content: "word0001 ".repeat(4000) } }];
  model.script(() => (model.requests.length > 1 ? "Done." : { calls, end: "cut" }));
  await mention("Write.").ended();
  const [cut] = await ledgerOf(bot);
  expect([cut.estimated, cut.usage.output > 9000, bot.file("a")]).toEqual([true, true, undefined]);
});

it("tells people of a call that the output limit cut off, and does not pay for it for ever", async () => {
  const { model, mention } = await story("slack");
  model.script(() => ({ calls: [{ name: "write_file", args: '{"path":"a","content":"and' }], end: "length" }));
  const thread = mention("Write.");
  await thread.shows("output limit 3 times");
  await thread.shows("models.main.maxOutputTokens");
  expect([model.requests.length, thread.text().match(/did not run\. If/g).length]).toEqual([3, 1]);
});

it("counts a team's steps with its leader's, also when members work at once", async () => {
  const agents = { helper: { description: "Helps", prompt: "Help.", maxSteps: 10 } };
  const { model, mention } = await story("slack", { config: { agents, defaults: { maxSteps: 3 } } });
  const calls = [1, 2, 3, 4, 5].map((n) => ({ name: "delegate", args: { agent: "helper", task: `Task ${n}` } }));
  model.script(({ tools }) => ({ calls: tools.includes("delegate") ? calls : [{ name: "current_time" }] }));
  await mention("Go.").shows("Say “continue”");
  expect(model.requests).toHaveLength(3);
});

it("hands over to the fallback when an account is out of credit, and ends when all are", async () => {
  const { model, mention } = await story("slack", { config: withSpare });
  model.script(({ body }) => (body.model === "spare-1" ? "Hello." : { status: 402 }));
  const thread = mention("One");
  await thread.shows("spare-1 ·");
  await thread.shows("main is out of credit");
  model.script(() => ({ status: 402 }));
  await mention("Two").shows("Add credit");
  expect(model.requests).toHaveLength(4);
});

it("outlasts more throttles than it would faults", async () => {
  const { bot, model, mention } = await story("slack");
  const waits = [undefined, 0, 0, 0];
  model.script(() => (waits.length ? { status: 429, retryAfter: waits.shift() } : "Hello."));
  await mention("Hi").ended();
  expect([model.requests.length, (await ledgerOf(bot)).length]).toEqual([5, 1]);
});

it("goes on without the tools that the provider refuses, and doctor names them", async () => {
  const { bot, model, mention } = await story("slack");
  const refused = ["glob", "grep", "todo", "usage", "web_fetch"];
  model.script(({ tools }) => {
    const index = tools.findIndex((name) => refused.includes(name));
    return index < 0 ? "Hello." : { status: 400, error: `tools.${index}.custom.input_schema is invalid` };
  });
  const thread = mention("Hi");
  await thread.shows("Hello.");
  for (const name of refused) await thread.shows(`${name} is left out`);
  expect((await bot.cli("doctor")).stdout).toMatch(/warn +Model main[\s\S]*web_fetch is left out/);
});

it("tells the thread of a photo that the model was not shown", async () => {
  const { mention } = await story("slack");
  const files = [{ name: "rack.heic", type: "image/heic", content: Buffer.from("....ftypheic") }];
  await mention("What is this?", { files }).shows(/not shown rack\.heic: it is not a PNG/);
});

describe("a call for a short answer", () => {
  it("keeps the history when its summary is cut off, and waits out a throttle", async () => {
    const { model, mention } = await story("slack");
    model.script((request) => (isSummary(request) ? { text: "Goal: to", end: "length" } : "Noted."));
    const thread = mention("Never restart db-3.");
    await thread.ended();
    thread.say("/compact");
    await thread.shows(/cut off.*history is unchanged/);
    expect(model.requests.at(-1).body.max_tokens).toBe(8192);

    const answers = [{ status: 429, retryAfter: 0 }, { status: 429, retryAfter: 0 }, "A rule."];
    model.script(() => answers.shift());
    thread.say("/compact");
    await thread.shows("Compacted");
    expect(model.requests.at(-1).prompt).toContain("db-3");
  });

  it("gives the router room to think, and logs when that is not enough", async () => {
    const config = (world) => ({
      ...withSpare(world),
      defaults: { router: { model: "spare", among: ["main", "spare"] } },
    });
    const { bot, model, mention } = await story("slack", { config });
    model.script(({ tools }) => (tools.length ? "Hello." : { reasoning: "Hmm", end: "length" }));
    await mention("Hi").shows("test-model ·");
    expect(model.requests[0].body.max_tokens).toBe(4096);
    expect(bot.log()).toContain("the router ran into its output limit");
  });
});
