import { getRequestListener } from "@hono/node-server";
import { createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { describe, expect, it, onTestFinished } from "vitest";
import { everything } from "../agent/tools/mcp-support.ts";
import { audited } from "../support/audit.ts";
import { serve } from "../support/http.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";

const FORM = "demo__trigger-elicitation-request";
const config = { mcp: { demo: everything }, defaults: { allow: ["demo__*"] } };
const answerIn = (result: string) => JSON.parse(/Raw result: (\{.*\})/s.exec(result)?.[1] ?? "null");

describe.each(PLATFORMS)("on %s", (platform) => {
  it("a server's form is filled in, corrected without retyping, and reaches it typed", async () => {
    const { bot, chat, model, mention } = await story(platform, { config });
    model.script(callsThenSays([{ name: FORM }]));
    const thread = mention("Sign me up.");
    const card = await thread.shows("Please provide inputs");
    expect(card.text).toContain("demo asks");

    await chat.fill(card, "ana", { String: "Ana: the first", Boolean: "Yes", Integer: "500" });
    await until(() =>
      chat.messages.find(({ privateTo, text }) => privateTo && text.includes("whole number, 1 to 100")),
    );
    await chat.fill(card, "cy", { String: "A stranger" });
    await until(() => chat.messages.find(({ privateTo, text }) => privateTo && text.includes("Only the person")));
    await chat.fill(card, "ana", { Integer: "7", "Titled Multiple Select Enum": ["Salmon", "Trout"] });
    await thread.shows("Done.");

    expect(answerIn(model.requests[1].last)).toEqual({
      action: "accept",
      content: {
        name: "Ana: the first",
        check: true,
        firstLine: "It was a dark and stormy night.",
        integer: 7,
        number: 3.14,
        untitledSingleSelectEnum: "Monica",
        untitledMultipleSelectEnum: ["Guitar"],
        titledSingleSelectEnum: "hero-1",
        titledMultipleSelectEnum: ["fish-2", "fish-3"],
        legacyTitledEnum: "pet-1",
      },
    });
    expect(thread.controls()).toEqual([]);
    await expect
      .poll(() => audited(bot, 1))
      .toContainEqual(expect.objectContaining({ subject: "ask_user", member: "demo", outcome: "ok" }));
  });
});

it("a form is declined by its button, answered by a reply, or withdrawn by a stop", async () => {
  const { model, mention } = await story("slack", { config });
  model.script(callsThenSays([{ name: FORM }]));
  const lastAnswer = () => answerIn(model.requests.at(-1).last);

  const declined = mention("Sign me up.");
  await declined.click("Decline");
  await declined.shows("Done.");
  expect(lastAnswer()).toEqual({ action: "decline" });

  const typed = mention("Sign me up.");
  await typed.card("Decline");
  typed.say("Integer: 3");
  await typed.shows("“String” is required.");
  typed.say("string: Ana\nBoolean: no");
  await typed.shows("Done.");
  expect(lastAnswer().content).toMatchObject({ name: "Ana", check: false, integer: 42 });

  const stopped = mention("Sign me up.");
  await stopped.card("Decline");
  stopped.stop();
  await stopped.ended();
  await expect.poll(stopped.controls).toEqual([]);
});

it("a form that is open at a kill is withdrawn, and its call's outcome is unknown", async () => {
  const { bot, model, mention } = await story("slack", { config, process: true });
  model.script(callsThenSays([{ name: FORM }]));
  const thread = mention("Sign me up.");
  await thread.card("Decline");
  await bot.restart();
  await thread.shows("Done.");
  expect(model.requests.at(-1).last).toContain("Outcome unknown");
  await expect.poll(thread.controls).toEqual([]);
});

it("a program's question is not shown while it could be another thread's", async () => {
  const { model, mention } = await story("slack", { config });
  model.script(callsThenSays([{ name: FORM }]));
  const first = mention("Sign me up.");
  await first.card("Decline");
  const other = mention("And me.", { user: "ben" });
  await other.shows("Done.");
  expect(answerIn(model.requests.at(-1).last)).toEqual({ action: "cancel" });
  expect([first.count("Please provide inputs"), other.count("Please provide inputs")]).toEqual([1, 0]);
});

it("over HTTP, each of two threads gets its own question, and a page to open names its host", async () => {
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: "official", version: "1" });
    const questions = {
      restart: inputRequired.elicit({
        message: "Restart now?",
        requestedSchema: { type: "object", properties: { now: { type: "boolean" } }, required: ["now"] },
      }),
      link: inputRequired.elicitUrl({ message: "Link your account.", url: "https://id.example.com/link" }),
    };
    for (const [name, question] of Object.entries(questions)) {
      server.registerTool(name, {}, async ({ mcpReq: { inputResponses } }) =>
        inputResponses
          ? { content: [{ type: "text", text: JSON.stringify(inputResponses.it) }] }
          : inputRequired({ inputRequests: { it: question } }),
      );
    }
    return server;
  });
  const { url, close } = await serve(getRequestListener(handler.fetch, { overrideGlobalObjects: false }));
  onTestFinished(close);
  const { model, mention } = await story("slack", { config: { mcp: { ops: { url } }, defaults: { mode: "bypass" } } });
  model.script(({ results, prompt }) => results[0] ?? { calls: [{ name: `ops__${/restart|link/.exec(prompt)}` }] });

  const [restart, link] = [mention("Please restart."), mention("Please link.", { user: "ben" })];
  await link.shows("open this page on id.example.com");
  await restart.click("No");
  await link.click("Done", "ben");
  await restart.shows('{"action":"accept","content":{"now":false}}');
  await link.shows('{"action":"accept"}');
});

it("a call that a server turns down until a page is visited gets a card, and is not sent again", async () => {
  const { model, mention } = await story("slack", { config });
  const args = { url: "https://id.example.com/link", errorPath: true };
  model.script(callsThenSays([{ name: "demo__trigger-url-elicitation", args }]));
  const thread = mention("Link me.");
  await thread.shows("open this page on");
  await thread.click("Done");
  await thread.ended();
  expect(model.requests.at(-1).last).toMatch(/wants a person to visit a page.*make the call again/);
});
