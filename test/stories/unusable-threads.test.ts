import { expect, it } from "vitest";
import { newGate } from "../support/gate.ts";
import { callsThenSays, story } from "../support/story.ts";
import { until } from "../support/thread.ts";

const inChannel = (chat) => chat.messages.filter((each) => each.author === "self" && !each.thread && !each.deleted);
const shown = (chat, text) => until(() => inChannel(chat).find((each) => each.text.includes(text)));
const write = { name: "write_file", args: { path: "a.md", content: "hi" } };

it.each(["restricted_action_non_threadable_channel", "restricted_action_thread_locked", "cannot_reply_to_message"])(
  "on Slack, a run whose thread is refused with %s has its card, file and answer in the channel",
  async (code) => {
    const { bot, chat, model, mention } = await story("slack");
    chat.api.threadRefusal = code;
    const turns = [{ calls: [write] }, { calls: [{ name: "send_file", args: { path: "a.md" } }] }, "All done."];
    model.script(() => turns.shift());
    mention("Save it and send it.");

    await chat.click(
      await until(() => inChannel(chat).find(({ controls }) => controls.includes("Approve"))),
      "Approve",
      "ana",
    );
    await shown(chat, "All done.");
    await shown(chat, "I answer in the channel");
    await until(() => inChannel(chat).some(({ files }) => files?.[0]?.name === "a.md"));
    expect(bot.file("a.md")).toBe("hi");
  },
);

const SPOIL = {
  locked: (chat, id) => Object.assign(chat.getChannel(id).thread_metadata, { locked: true, archived: true }),
  deleted(chat, id) {
    chat.gateway.dispatch("THREAD_DELETE", chat.getChannel(id));
    chat.channelsById.delete(id);
  },
};

it.each(["locked", "deleted"])("on Discord, the answer for a thread that was %s goes to the channel", async (how) => {
  const { chat, model, mention } = await story("discord", { config: { defaults: { mode: "accept-edits" } } });
  const gate = newGate();
  const script = callsThenSays([write], "All done.");
  model.script((request) => gate.wait().then(() => script(request)));
  const { root } = mention("Save it.");
  await until(() => chat.channelsById.has(root.id));
  SPOIL[how](chat, root.id);
  gate.open();

  await shown(chat, "All done.");
});

it.each(["locked", "deleted"])("on Discord, nothing leaves a private thread that was %s", async (how) => {
  const { bot, chat, model, mention } = await story("discord");
  const gate = newGate();
  model.script(() => gate.wait().then(() => "The salaries."));
  const { id } = chat.say("Hello.", { mention: false });
  mention("List them.", { thread: id, private: true });
  await until(() => model.requests.length);
  SPOIL[how](chat, id);
  gate.open();

  await until(() => bot.log().includes('a message could not be delivered"'));
  expect(inChannel(chat)).toEqual([]);
});

it("on Discord, a follow-up in a voice channel's chat needs a mention", async () => {
  const { bot, chat, model } = await story("discord", { start: false });
  chat.getChannel(chat.channels[0].slice("discord:".length)).type = 2;
  await bot.start();
  model.script(({ last }) => `Heard ${/\b(one|two|three)\b(?!.*\b(one|two|three)\b)/s.exec(last)?.[0]}.`);
  chat.say("one");
  await shown(chat, "Heard one.");
  chat.say("two", { mention: false });
  chat.say("three");

  await shown(chat, "Heard three.");
  expect(model.requests).toHaveLength(2);
});
