import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pino } from "pino";
import { expect, onTestFinished } from "vitest";
import { type App, type AppOptions, startApp } from "../../src/app/start.ts";
import { loadSettings } from "../../src/settings/load.ts";
import { startDiscord } from "./discord/server.ts";
import { freePort } from "./http.ts";
import { type Reply, type SeenRequest, startModel } from "./model.ts";
import type { Platform, Saying } from "./platform.ts";
import { finished, launch } from "./process.ts";
import { startSlack } from "./slack/server.ts";
import { threadOf, until } from "./thread.ts";

export const PLATFORMS = ["slack", "discord"] as const;

type Config = Record<string, unknown>;
type ModelServer = Awaited<ReturnType<typeof startModel>>;

interface Options {
  /** Merged into a config in which ana and ben approve; `undefined` removes a key. */
  config?: Config | ((world: { chat: Platform; model: ModelServer; folder: string }) => Config | Promise<Config>);
  /** By their path from the config's folder. The workspace is work/. */
  files?: Record<string, string | Buffer>;
  /** Runs the built command in a process of its own, which can be killed. */
  process?: boolean;
  rateLimits?: boolean;
  /** False: the story calls `bot.start()` itself. */
  start?: boolean;
  app?: Partial<AppOptions>;
}

function merge(base: unknown, changes: unknown): unknown {
  if (base?.constructor !== Object || changes?.constructor !== Object) return changes;
  const merged = Object.entries(changes as Config).map(([key, value]) => [key, merge((base as Config)[key], value)]);
  return { ...(base as Config), ...Object.fromEntries(merged) };
}

/** A script that makes the calls in one turn and, whatever their results, then says `text`. */
export const callsThenSays =
  (calls: NonNullable<Reply["calls"]>, text = "Done.") =>
  ({ messages }: SeenRequest) =>
    messages.at(-1)?.role === "tool" ? text : { calls };

/**
 * A whole bot between a platform's test server and a scripted model. The test fails if either was sent something that
 * the real service would refuse.
 */
export async function story(platform: (typeof PLATFORMS)[number], options: Options = {}) {
  const folder = mkdtempSync(join(tmpdir(), "threadhand-story-"));
  const file = join(folder, "threadhand.yaml");
  const chat: Platform = await (platform === "slack" ? startSlack : startDiscord)({ rateLimits: options.rateLimits });
  const model = await startModel();
  const port = await freePort();
  let config: unknown = {
    http: { port },
    shutdownGrace: "1s",
    [platform]: chat.config,
    models: { main: model.config },
    defaults: { workspace: "./work", approvers: [chat.users.ana, chat.users.ben] },
  };
  const logged: string[] = [];
  const processes: ReturnType<typeof launch>[] = [];
  const put = (path: string, content: string | Buffer) => {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  };
  const spawn = (args: string[], env?: Record<string, string>) => {
    const running = launch(folder, args, env);
    processes.push(running);
    return running;
  };

  const bot = {
    folder,
    url: `http://127.0.0.1:${port}`,
    app: undefined as App | undefined,
    process: undefined as ReturnType<typeof launch> | undefined,
    spawn,
    log: () => [...logged, ...processes.map(({ stderr }) => stderr)].join(""),
    /** Takes effect at the next start or `reload`. A bot in a process of its own notices it by itself. */
    configure(changes: Config) {
      config = merge(config, changes);
      writeFileSync(file, JSON.stringify(config, null, 2));
    },
    /** For a bot in the test's process. Gives what changed, or undefined if the config was refused. */
    reload: () => bot.app?.reload(() => loadSettings({ config: file, env: {} })),
    async start() {
      const before = chat.connections;
      if (options.process) {
        bot.process = spawn(["start"]);
      } else {
        const log = pino({}, { write: (line) => logged.push(line) });
        bot.app = await startApp(await loadSettings({ config: file, env: {} }), { log, ...options.app });
      }
      const ready = () => chat.connections > before && (!bot.process || bot.process.stderr.includes('"started"'));
      await until(ready, () => `the bot to connect: ${bot.log()}`);
    },
    /** The signal matters only with `process`. */
    async stop(signal: NodeJS.Signals = "SIGKILL") {
      await bot.app?.stop(0);
      return bot.process?.kill(signal);
    },
    async restart(signal?: NodeJS.Signals) {
      await bot.stop(signal);
      await bot.start();
    },
    /** Runs a subcommand to its end. */
    cli: (...args: string[]) => finished(spawn(args)),
    /** A workspace file's text, or undefined. */
    file: (path: string) =>
      existsSync(join(folder, "work", path)) ? readFileSync(join(folder, "work", path), "utf8") : undefined,
    write: (path: string, content: string | Buffer) => put(join("work", path), content),
  };

  onTestFinished(async () => {
    await Promise.all([bot.app?.stop(0), ...processes.map((running) => running.kill())]);
    await Promise.all([chat.close(), model.close()]);
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    expect([...chat.violations, ...model.violations]).toEqual([]);
  });
  mkdirSync(join(folder, "work"));
  for (const [path, content] of Object.entries(options.files ?? {})) put(path, content);
  bot.configure(
    (typeof options.config === "function" ? await options.config({ chat, model, folder }) : options.config) ?? {},
  );
  if (options.start !== false) await bot.start();

  return { bot, chat, model, mention: (text: string, how?: Saying) => threadOf(chat, chat.say(text, how)) };
}
