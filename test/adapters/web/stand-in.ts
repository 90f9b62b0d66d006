import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import { createWebAdapter, type WebAdapter } from "../../../src/adapters/web/adapter.ts";
import { WebSettings } from "../../../src/adapters/web/settings.ts";
import { createRedactor } from "../../../src/base/redact.ts";
import type { Inbound, Notice } from "../../../src/channels/adapter.ts";
import { openSqlite } from "../../../src/store/sqlite.ts";
import { serve } from "../../support/http.ts";

export const SECRET = "correct-horse-battery-staple";
export const channel = "web:general";

const commands = [
  { name: "cost", description: "What this channel has spent" },
  { name: "compact", description: "Summarise this thread" },
  { name: "help", description: "What the bot can do" },
];

/** The real adapter on a real store and server, with the test in the place of the bot. */
export async function startChat({ settings = {}, demo = undefined as { starters: string[] } | undefined } = {}) {
  const folder = await mkdtemp(join(tmpdir(), "threadhand-web-"));
  const store = openSqlite(join(folder, "store.db"));
  let handle: ReturnType<typeof getRequestListener> | undefined;
  const server = await serve((request, response) => (handle ? handle(request, response) : request.destroy()));
  let sent = 0;

  const chat = {
    store,
    url: server.url,
    adapter: undefined as unknown as WebAdapter,
    heard: [] as Inbound[],
    respond: (_event: Inbound): Notice | undefined => undefined,
    token: () => new URL(chat.adapter.link()).searchParams.get("token"),

    async start(webSettings = settings) {
      const http = new Hono();
      chat.adapter = await createWebAdapter(WebSettings.parse(webSettings), {
        log: pino({ level: "silent" }),
        http,
        store,
        redactor: createRedactor([SECRET]),
        host: "127.0.0.1",
        port: () => server.port,
        attachmentBytes: 2 ** 20,
        messageChars: 100_000,
        demo,
      });
      http.get("/healthz", (c) => c.text("ok"));
      const receive = async (event: Inbound) => {
        chat.heard.push(event);
        return chat.respond(event);
      };
      await chat.adapter.start({ commands, receive, reconnected() {}, failed() {} });
      handle = getRequestListener(http.fetch, { overrideGlobalObjects: false });
    },

    /** Starts over at the same address, with an empty store. */
    async reinstall() {
      chat.unplug();
      for await (const key of store.keys("")) await store.delete(key);
      await chat.start();
    },

    /** Cuts every connection and takes no new one. The adapter is not told, as in a crash. */
    unplug() {
      handle = undefined;
      server.server.closeAllConnections();
    },

    fetch: (path: string, init: RequestInit = {}) =>
      fetch(server.url + path, { ...init, headers: { authorization: `Bearer ${chat.token()}` } }),

    say(said: object, files: File[] = []) {
      const body = new FormData();
      body.set("message", JSON.stringify({ id: `m${sent++}`, user: "web:approver", channel, text: "", ...said }));
      for (const file of files) body.append("file", file);
      return chat.fetch("/api/messages", { method: "POST", body });
    },

    /** Starts a thread. */
    async ask(text: string, files: File[] = []) {
      const { thread } = await (await chat.say({ text }, files)).json();
      return { channel, thread };
    },
  };

  onTestFinished(async () => {
    await chat.adapter.stop();
    await server.close();
    await store.close();
    await rm(folder, { recursive: true });
  });
  await chat.start();
  return chat;
}
