import { chmodSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { bareId } from "../../src/base/place.ts";
import { withConsole } from "../console/support.ts";
import { apiConfig, CI, eventsIn, tokenClient, withApi } from "../support/api.ts";
import type { SlackServer } from "../support/slack/server.ts";
import { callsThenSays } from "../support/story.ts";
import { write } from "../support/tools.ts";

const PLAIN = "steps:\n  - { name: Look, do: Look around. }\n";

it("tells an open stream nothing more once its token or sign-in has lost the run", async () => {
  const { bot, chat, model, url, signedIn } = await withConsole("slack", {
    config: ({ chat }) => ({ api: apiConfig(chat) }),
  });
  model.script(callsThenSays([write("a.md")]));
  const [ci, ana, ben, dee] = [
    tokenClient(bot.url),
    await signedIn("ana"),
    await signedIn("ben"),
    await signedIn("dee"),
  ];
  const { id } = (await ci.post("/runs", { channel: chat.channels[0], prompt: "Note." })).body;
  const [card] = (await ci.reaches(id, "waiting")).openCards;
  const events = `${bot.url}/v1/runs/${id}/events`;
  const ofToken = await fetch(events, { headers: { authorization: `Bearer ${CI}` } });
  const streams = [ofToken, ...(await Promise.all([dee, ben, ana].map((jar) => jar.request(events))))];

  bot.configure({
    api: { tokens: { ci: { channels: [chat.channels[1]] } }, people: { "dee@example.com": undefined } },
  });
  await bot.reload();
  await ben.post(`${url}/sign-out`);
  await ana.post(`${bot.url}/v1/cards/${card}/decision`, { approve: true });
  const sawEnd = async (stream: Response) => eventsIn(await stream.text()).some(({ data }) => data.endedAt);
  expect(await Promise.all(streams.map(sawEnd))).toEqual([false, false, false, true]);
});

it.each([
  ["slack", "group"],
  ["slack", "admin"],
  ["discord", "group"],
] as const)("knows the bot's approvers on %s by %s before it has worked in any channel", async (platform, by) => {
  const { bot, chat, as } = await withApi(platform, { start: false });
  bot.configure({ api: { tokens: undefined }, defaults: { approvers: by === "group" ? [chat.group] : undefined } });
  await bot.start();
  bot.configure({ defaults: { mode: "read-only" } });
  await bot.reload();
  const approver = as(by === "group" ? "ana" : "root");
  expect((await approver.get("/audit")).records).toMatchObject([{ tool: "config.reload", channel: "" }]);
  expect((await as("dee").get("/audit")).records).toEqual([]);
  expect((await approver.post("/runbooks", { name: "look", source: PLAIN })).status).toBe(201);
  expect((await as("dee").post("/runbooks", { name: "other", source: PLAIN })).status).toBe(403);
});

it("lets nobody write what a trigger runs unasked in a channel where they may not ask", async () => {
  const { bot, chat, as } = await withApi("slack", { start: false });
  const { channels, users } = chat;
  const [slack, hidden] = [chat as SlackServer, bareId(channels[3])];
  Object.assign(slack.channelCache.get(hidden), { is_private: true });
  slack.members.set(hidden, [bareId(users.ben)]);
  const nightly = (runbook: string, at: number) => ({ cron: "0 3 1 1 *", channel: channels[at], runbook });
  bot.configure({
    triggers: { a: nightly("listed", 2), b: nightly("hidden", 3), c: nightly("asks", 4) },
    channels: {
      [channels[2]]: { mode: "bypass", users: [users.ben] },
      [channels[3]]: { mode: "unattended", allow: ["shell(deploy *)"] },
      [channels[4]]: { users: [users.ben] },
    },
  });
  await bot.start();
  const create = (user, name: string) => as(user).post("/runbooks", { name, source: PLAIN });
  for (const name of ["listed", "hidden"]) {
    expect(await create("ana", name)).toMatchObject({
      status: 403,
      body: { detail: expect.stringContaining("may not ask") },
    });
    expect((await create("ben", name)).status).toBe(201);
  }
  expect((await create("ana", "asks")).status).toBe(201);
});

it("keeps who may read a runbook's file when it is changed", async () => {
  const { bot, as } = await withApi("slack", { files: { "runbooks/look.yaml": PLAIN } });
  const path = join(bot.folder, "runbooks/look.yaml");
  chmodSync(path, 0o660);
  expect((await as("ana").call("PUT", "/runbooks/look", { source: `${PLAIN}description: New.` })).status).toBe(200);
  expect(statSync(path).mode & 0o777).toBe(0o660);
});

it("takes a number in a runbook's inputs as it was written", async () => {
  const files = { "runbooks/look.yaml": `${PLAIN}inputs: { version: {}, build: {} }` };
  const { chat, ci } = await withApi("slack", { files });
  const start = (inputs: string) =>
    ci.post("/runs", `{"channel": "${chat.channels[0]}", "runbook": "look", "inputs": ${inputs}}`);
  const { body } = await start('{"version": 1.10, "build": 12345678901234567891}');
  expect(body.inputs).toEqual({ version: "1.10", build: "12345678901234567891" });
  expect((await start("[]")).body.detail).toContain("Expected a JSON object");
});
