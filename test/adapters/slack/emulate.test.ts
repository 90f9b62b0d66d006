// The whole bot against an emulator that others wrote, as a check on our own test server's reading of Slack.
import { pino } from "pino";
import { expect, test } from "vitest";
import { SlackSettings } from "../../../src/adapters/slack/settings.ts";
import { diagnoseSlack } from "../../../src/adapters/slack/setup.ts";
import { startApp } from "../../../src/app/start.ts";
import { Wakeup } from "../../../src/base/async.ts";
import { loadSettings } from "../../../src/settings/load.ts";
import { startEmulator } from "../../support/slack/emulator.ts";
import { type Json, widgetsOf } from "../../support/slack/screen.ts";
import { callsThenSays, story } from "../../support/story.ts";
import { until } from "../../support/thread.ts";

const GENERAL = "C000000001";

async function emulated() {
  const slack = await startEmulator();
  const config = { slack: slack.config, defaults: { approvers: undefined } };
  const { bot, model } = await story("slack", { config, start: false });
  // The story's own start waits for a socket, and the emulator has none.
  const start = async () => {
    const settings = await loadSettings({ config: `${bot.folder}/threadhand.yaml`, env: {} });
    bot.app = await startApp(settings, { log: pino({ level: "silent" }) });
  };
  await start();
  const deliver = (event: Json) => slack.deliver(bot.url, event);
  const write = async (text: string, fields: Json = {}) => {
    const { channel, message } = await slack.call("ana", "chat.postMessage", { channel: GENERAL, text, ...fields });
    return { ...message, channel };
  };
  const say = async (text: string, fields?: Json) => {
    const message = await write(text, fields);
    await deliver(message);
    return message;
  };
  const reply = (channel: string, ts: string | undefined, wanted: (message: Json) => unknown) =>
    until(async () => (await slack.replies(channel, ts)).find(wanted));
  const shows = ({ channel, ts }: Json, text: string) => reply(channel, ts, ({ shown }) => shown.includes(text));
  return { slack, bot, model, start, deliver, write, say, reply, shows };
}

test("a mention is acknowledged and answered with the thread's history, and a follow-up needs no mention", async () => {
  const { slack, model, write, say, shows } = await emulated();
  model.script(({ prompt }) => (prompt.includes("and now?") ? "Still full." : "The disk is full."));
  const root = await write("db-3 is slow");
  const request = await say(`<@UBOT> why? I asked in <#${GENERAL}|>`, { thread_ts: root.ts });
  await shows(root, "The disk is full.");
  expect(model.requests[0].prompt).toMatch(/db-3 is slow.*ana.*why\? I asked in #general/s);
  const reactions = () => slack.call("ana", "reactions.get", { channel: GENERAL, timestamp: request.ts });
  await expect.poll(reactions).toMatchObject({ message: { reactions: [{ name: "eyes" }] } });
  await say("and now?", { thread_ts: root.ts });
  await shows(root, "Still full.");
});

test("a draft is edited into the answer, and a long answer is paged", async () => {
  const { slack, model, say, shows } = await emulated();
  const rest = new Wakeup();
  model.script(() => ({
    text: ["Looking. ", () => rest.wait(), `${"a line of the report\n".repeat(700)}The end.`],
    chunkSize: 5000,
  }));
  const root = await say("<@UBOT> report");
  const draft = await shows(root, "Looking.");
  rest.notify();
  await shows(root, "The end.");
  await expect.poll(async () => (await shows(root, "a line of the report")).ts).toBe(draft.ts);
  const pages = await slack.replies(GENERAL, root.ts);
  expect(pages.flatMap(({ shown }) => shown.match(/a line of the report/g) ?? [])).toHaveLength(700);
});

test("a card outlasts a restart, and only an admin's click runs its call", async () => {
  const { slack, bot, model, start, deliver, say, reply, shows } = await emulated();
  model.script(callsThenSays([{ name: "write_file", args: { path: "a.md", content: "hi" } }]));
  const root = await say("<@UBOT> make a note");
  const card = await reply(GENERAL, root.ts, (message) => widgetsOf(message).length);
  await bot.stop();
  await start();
  const [{ block, element }] = widgetsOf(card).filter(({ label }) => label === "Approve");
  for (const person of ["ana", "root"] as const) {
    const { user_id, team_id } = await slack.call(person, "auth.test");
    const who = { team: { id: team_id }, user: { id: user_id }, channel: { id: GENERAL }, trigger_id: person };
    const actions = [{ ...element, block_id: block, action_ts: card.ts }];
    await deliver({ type: "block_actions", ...who, message: card, actions });
  }
  await shows(root, "Done.");
  expect(bot.file("a.md")).toBe("hi");
  expect(widgetsOf(await shows(root, "Approved by root"))).toEqual([]);
});

test("a file goes down to the workspace and another comes up to the thread", async () => {
  const { slack, bot, model, deliver, write, reply } = await emulated();
  bot.write("report.txt", "all well");
  model.script(callsThenSays([{ name: "send_file", args: { path: "report.txt" } }]));
  const root = await write("logs below");
  const slot = await slack.call("ana", "files.getUploadURLExternal", { filename: "crash.log", length: 5 });
  await fetch(slot.upload_url, { method: "POST", body: "panic" });
  const sharing = { channel_id: GENERAL, thread_ts: root.ts, initial_comment: "<@UBOT> why?" };
  await slack.call("ana", "files.completeUploadExternal", { files: [{ id: slot.file_id }], ...sharing });
  const { messages } = await slack.call("ana", "conversations.replies", { channel: GENERAL, ts: root.ts });
  await deliver({ ...messages.at(-1), channel: GENERAL });

  const { files } = await reply(GENERAL, root.ts, (message) => message.files?.length);
  const sent = await fetch(files[0].url_private, { headers: { authorization: "Bearer xoxp-ana" } });
  expect(await sent.text()).toBe("all well");
  expect(bot.file(/attachments\/\S+crash\.log/.exec(model.requests[0].prompt)?.[0] ?? "none")).toBe("panic");
});

test("a second DM knows the first", async () => {
  const { model, say, shows } = await emulated();
  model.script(({ prompt }) => (prompt.includes("which host?") ? "That one." : "Noted."));
  const { channel } = await say("db-3 is slow", { channel: "UBOT" });
  await shows({ channel }, "Noted.");
  await say("which host?", { channel });
  await shows({ channel }, "That one.");
  expect(model.requests.at(-1)?.prompt).toContain("db-3 is slow");
});

test("a stop sign ends a run", async () => {
  const { model, deliver, say, shows } = await emulated();
  model.script(() => ({ text: "Looking. ", end: "hang" }));
  const root = await say("<@UBOT> dig");
  await shows(root, "Looking.");
  const item = { type: "message", channel: GENERAL, ts: root.ts };
  await deliver({ type: "reaction_added", user: root.user, reaction: "octagonal_sign", item });
  await shows(root, "Stopped");
});

test("a mention that came while the bot was down is answered at its next start", async () => {
  const { bot, start, write, say, shows } = await emulated();
  await shows(await say("<@UBOT> hello"), "OK.");
  await bot.stop();
  const missed = await write("<@UBOT> still there?");
  await start();
  await shows(missed, "OK.");
});

test("doctor accepts the token and tells a real channel from a mistyped one", async () => {
  const { config } = await startEmulator();
  const named = [GENERAL, "C0TYPO"].map((id) => ({ id: `slack:${id}`, key: "channels", kind: "channel" as const }));
  const findings = await diagnoseSlack(SlackSettings.parse(config), named);
  expect(findings[0]).toMatchObject({ status: "ok" });
  expect(findings.filter(({ status }) => status === "fail")).toMatchObject([
    { detail: expect.stringContaining("C0TYPO") },
  ]);
});
