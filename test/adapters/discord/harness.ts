import { join } from "node:path";
import pino from "pino";
import { expect, onTestFinished } from "vitest";
import { createDiscordAdapter } from "../../../src/adapters/discord/adapter.ts";
import { DiscordSettings } from "../../../src/adapters/discord/settings.ts";
import { openSqlite } from "../../../src/store/sqlite.ts";
import { startDiscord } from "../../support/discord/server.ts";
import { folderWith } from "../../support/folder.ts";

export const COMMANDS = [
  { name: "cost", description: "What this channel spent" },
  { name: "audit", description: "Who approved what" },
];

export async function startServer(options = {}) {
  const discord = await startDiscord(options);
  onTestFinished(async () => {
    await discord.close();
    expect(discord.violations).toEqual([]);
  });
  return discord;
}

export function scratchStore() {
  const store = openSqlite(join(folderWith(), "threadhand.db"));
  onTestFinished(() => store.close());
  return store;
}

/** An adapter that has not started, and all that it tells its listener. */
export function prepare(
  discord,
  {
    answer = async (_event) => undefined,
    store = scratchStore(),
    firstStartAt = undefined,
    voice = false,
    ...config
  } = {},
) {
  const heard = { events: [], reconnects: 0, failures: [], errors: [], warnings: [] };
  const log = pino(
    { level: "warn" },
    { write: (line) => (JSON.parse(line).level > 40 ? heard.errors : heard.warnings).push(line) },
  );
  const adapter = createDiscordAdapter(DiscordSettings.parse({ ...discord.config, ...config }), {
    log,
    store,
    firstStartAt,
    voice,
  });
  onTestFinished(async () => {
    await adapter.stop();
    expect(heard.errors).toEqual([]);
  });
  const start = () =>
    adapter.start({
      commands: COMMANDS,
      receive: (event) => {
        heard.events.push(event);
        return answer(event);
      },
      reconnected: () => heard.reconnects++,
      failed: (error) => heard.failures.push(error),
    });
  return { adapter, heard, start };
}

export async function connect({ server = {}, ...options } = {}) {
  const discord = await startServer(server);
  const { adapter, heard, start } = prepare(discord, options);
  await start();
  await expect.poll(() => discord.connections).toBe(1);
  let read = 0;
  const next = async () => {
    await expect.poll(() => heard.events.length).toBeGreaterThan(read);
    return heard.events[read++];
  };
  /** A thread that the bot has opened under a message. */
  const thread = async (text = "root") => {
    const place = { channel: discord.channels[0], thread: discord.say(text, { deliver: false }).id };
    await adapter.open(place, text);
    return place;
  };
  let keys = 0;
  const show = async (place, view) => discord.stored.get(await adapter.post(place, view, `key${keys++}`)).shown;
  const calls = (kind) => discord.calls.filter((call) => call.kind === kind);
  return { discord, adapter, heard, next, thread, show, calls };
}
