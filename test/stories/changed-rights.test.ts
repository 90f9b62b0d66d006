import { describe, expect, it } from "vitest";
import { toldPrivately } from "../support/private-messages.ts";
import { callsThenSays, story } from "../support/story.ts";
import { until } from "../support/thread.ts";

const STEPS = [{ name: "Try", do: "Try it.", signOff: true }];
const withDrill = {
  files: { "runbooks/drill.yaml": JSON.stringify({ description: "A drill", steps: STEPS }) },
  config: { runbooks: "./runbooks" },
};

describe("a requester who was removed from `users`", () => {
  it("can neither click nor type an answer, but can still stop the run", async () => {
    const { bot, chat, model, mention } = await story("slack");
    model.script(callsThenSays([{ name: "ask_user", args: { question: "Which?", options: ["Osaka", "Tokyo"] } }]));
    const thread = mention("Deploy.", { user: "dee" });
    await thread.card("Osaka");
    bot.configure({ defaults: { users: [chat.users.ana] } });
    await bot.restart();

    await thread.click("Osaka", "dee");
    await toldPrivately(chat, "dee", "not allowed to use me");
    thread.say("Tokyo", { user: "dee" });
    await thread.shows("not allowed to use me");
    expect(thread.controls()).toContain("Osaka");

    thread.stop("dee");
    await until(() => !thread.controls().length);
    expect(model.requests).toHaveLength(1);
  });

  it("cannot pick from the runbook menu, though an approver can", async () => {
    const { bot, chat, model, mention } = await story("slack", withDrill);
    const thread = mention("/run", { user: "dee" });
    const label = await until(() => thread.controls().find((each) => each.includes("drill")));
    bot.configure({ defaults: { users: [chat.users.cy] } });
    await bot.restart();

    await thread.click(label, "dee");
    await toldPrivately(chat, "dee", "not allowed to use me");
    expect(model.requests).toEqual([]);
    await thread.click(label, "ana");
    await until(() => model.requests.length);
  });
});

it.each(["/run drill", "/plan Move the logs."])("raising `approvals` reaches the open card of %s", async (request) => {
  const { bot, chat, mention } = await story("slack", withDrill);
  const thread = mention(request);
  const label = await until(() => thread.controls()[0]);
  bot.configure({ defaults: { approvals: 2, approvers: [chat.users.ana, chat.users.ben, chat.users.cy] } });
  await bot.restart();
  const session = await bot.app.sessions.find({ channel: chat.channels[0], thread: thread.root.id });
  const [card] = session.state.cards.values();

  await thread.click(label, "ana");
  await toldPrivately(chat, "ana", "It needs 2 other approvers");
  await thread.click(label, "ben");
  await until(() => card.approvers.length);
  expect(card.settlement).toBeUndefined();
  await thread.click(label, "cy");
  expect(await until(() => card.settlement)).toMatchObject({ result: "approved" });
});
