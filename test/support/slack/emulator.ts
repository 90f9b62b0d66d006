import { createHmac, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { createEmulator } from "emulate";
import { onTestFinished } from "vitest";
import { parse } from "yaml";
import { freePort } from "../http.ts";
import { type Json, textOf } from "./screen.ts";

const BOT = { bot_id: "BBOT", bot_user_id: "UBOT" };
const SIGNING_SECRET = "a-signing-secret-for-tests";
const PEOPLE = ["ana", "root"] as const;
type Person = (typeof PEOPLE)[number];

const { scopes } = parse(readFileSync("config/slack-manifest.yaml", "utf8")).oauth_config;

/**
 * Slack's Web API as vercel-labs/emulate serves it, with the manifest's scopes enforced. Its public API cannot subscribe
 * to events, so `deliver` signs and sends them, with the emulator's own form of each message.
 */
export async function startEmulator() {
  const slack = {
    strict_scopes: true,
    users: PEOPLE.map((name) => ({ name, is_admin: name === "root" })),
    oauth_apps: [
      { client_id: "1", client_secret: "2", name: "Threadhand", redirect_uris: [], scopes: scopes.bot, ...BOT },
    ],
    tokens: [
      { token: "xoxb-emulated", type: "bot", user_id: BOT.bot_user_id, scopes: scopes.bot, ...BOT },
      ...PEOPLE.map((user) => ({ token: `xoxp-${user}`, type: "user", user })),
    ],
  };
  // With a base URL of its own, no variable in the environment can point it elsewhere.
  const port = await freePort();
  const baseUrl = `http://127.0.0.1:${port}`;
  const emulator = await createEmulator({ service: "slack", hostname: "127.0.0.1", port, baseUrl, seed: { slack } });
  onTestFinished(() => emulator.close());

  async function call(person: Person, method: string, args: object = {}): Promise<Json> {
    const headers = { authorization: `Bearer xoxp-${person}`, "content-type": "application/json" };
    const response = await fetch(`${baseUrl}/api/${method}`, { method: "POST", headers, body: JSON.stringify(args) });
    const answer: Json = await response.json();
    if (!answer.ok) throw new Error(`The emulator refused ${method}: ${answer.error}`);
    return answer;
  }

  async function deliver(botUrl: string, payload: Json): Promise<void> {
    const click = payload.type === "block_actions";
    const envelope = { type: "event_callback", team_id: "T000000001", event_id: randomUUID(), event: payload };
    const body = click ? String(new URLSearchParams({ payload: JSON.stringify(payload) })) : JSON.stringify(envelope);
    const timestamp = String(Math.floor(Date.now() / 1000));
    const headers = {
      "content-type": click ? "application/x-www-form-urlencoded" : "application/json",
      "x-slack-request-timestamp": timestamp,
      "x-slack-signature": `v0=${createHmac("sha256", SIGNING_SECRET).update(`v0:${timestamp}:${body}`).digest("hex")}`,
    };
    const response = await fetch(`${botUrl}/slack/events`, { method: "POST", headers, body });
    if (!response.ok) throw new Error(`The bot answered an event with HTTP ${response.status}.`);
  }

  /** The bot's messages in a thread or, without `ts`, at the top level, with what a reader sees as `shown`. */
  async function replies(channel: string, ts?: string): Promise<Json[]> {
    const { messages } = await call("ana", ts ? "conversations.replies" : "conversations.history", { channel, ts });
    return messages
      .filter(({ user }: Json) => user === BOT.bot_user_id)
      .map((message: Json) => ({ ...message, shown: textOf(message) }));
  }

  const config = {
    botToken: "xoxb-emulated",
    appToken: undefined,
    signingSecret: SIGNING_SECRET,
    apiUrl: `${baseUrl}/api/`,
  };
  return { config, call, deliver, replies };
}
