import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import type { Receive } from "../../../src/channels/adapter.ts";
import { prepare } from "./harness.ts";

const SECRET = "a signing secret";
const MENTION = JSON.stringify({
  type: "event_callback",
  team_id: "T01",
  event: { type: "app_mention", channel: "C00", user: "UANA", ts: "1.000001", text: "<@UBOT>: héllo" },
});

async function overHttp(receive?: Receive) {
  const world = await prepare({ settings: { appToken: undefined, signingSecret: SECRET }, receive });
  const send = (body: string, { secret = SECRET, ageS = 0 } = {}) => {
    const timestamp = String(Math.floor(Date.now() / 1000) - ageS);
    const headers = {
      "content-type": body.startsWith("{") ? "application/json" : "application/x-www-form-urlencoded",
      "x-slack-request-timestamp": timestamp,
      "x-slack-signature": `v0=${createHmac("sha256", secret).update(`v0:${timestamp}:${body}`).digest("hex")}`,
    };
    return world.http.request("/slack/events", { method: "POST", headers, body });
  };
  return { ...world, send };
}

test("a signed event is heard once started, and left for Slack to retry otherwise", async () => {
  const { slack, adapter, send, start, heard } = await overHttp();
  expect((await send(MENTION)).status).toBe(503);
  await start();
  expect((await send(MENTION)).status).toBe(200);
  await expect.poll(() => heard).toMatchObject([{ text: "héllo", mentioned: true }]);
  expect([adapter.connected(), slack.connections]).toEqual([true, 0]);
  await adapter.stop();
  expect((await send(MENTION)).status).toBe(503);
});

test("unsigned, forged, stale, future, oversized and unreadable requests are refused", async () => {
  const { http, send, start, heard } = await overHttp();
  await start();
  const responses = await Promise.all([
    http.request("/slack/events", { method: "POST", body: MENTION }),
    send(MENTION, { secret: "another" }),
    send(MENTION, { ageS: 400 }),
    send(MENTION, { ageS: -400 }),
    send(MENTION + " ".repeat(2 ** 20)),
    send("{"),
  ]);
  expect(responses.map(({ status }) => status)).toEqual([401, 401, 401, 401, 413, 400]);
  expect(heard).toEqual([]);
});

test("the address is verified, and what is not understood is still acknowledged", async () => {
  const { send, start } = await overHttp();
  await start();
  const response = await send(JSON.stringify({ type: "url_verification", challenge: "abc" }));
  expect(await response.json()).toEqual({ challenge: "abc" });
  expect((await send(JSON.stringify({ type: "app_rate_limited" }))).status).toBe(200);
});

test("Slack's unsigned certificate check is answered, and carries no command past the signature", async () => {
  const { slack, http, send, start, heard } = await overHttp();
  await start();
  const command = { command: "/cost", team_id: "T01", user_id: "UANA", channel_id: "C00", ...slack.trigger("ana", 0) };
  const body = new URLSearchParams({ ssl_check: "1", ...command });
  expect((await http.request("/slack/events", { method: "POST", body })).status).toBe(200);
  await send(MENTION);
  await expect.poll(() => heard).toMatchObject([{ type: "message" }]);
});

test("commands and clicks are acknowledged before they are handled", async () => {
  const { slack, send, start, heard } = await overHttp(() => new Promise(() => {}));
  await start();
  const command = { command: "/cost", text: "", team_id: "T01", user_id: "UANA", channel_id: "DUANA" };
  const click = {
    type: "block_actions",
    team: { id: "T01" },
    user: { id: "UBEN" },
    channel: { id: "C00" },
    actions: [{ type: "button", action_id: "press:deny:1", block_id: "buttons:r1", action_ts: "2.0" }],
    ...slack.trigger("ben", 0),
  };
  for (const form of [{ ...command, ...slack.trigger("ana", "ana") }, { payload: JSON.stringify(click) }])
    expect((await send(String(new URLSearchParams(form)))).status).toBe(200);
  await expect
    .poll(() => heard)
    .toMatchObject([
      { type: "command", name: "cost", direct: true },
      { type: "click", request: "r1", action: "deny" },
    ]);
});
