import { type Logger, pino } from "pino";
import type { z } from "zod";
import { DirectAdapter } from "../adapters/direct/adapter.ts";
import { DirectThread } from "../adapters/direct/thread.ts";
import { configuredPlatforms, PLATFORMS } from "../adapters/platforms.ts";
import { type App, type AppOptions, startApp } from "../app/start.ts";
import { KeyedMutex } from "../base/async.ts";
import { waitAtMost } from "../base/deadline.ts";
import { SetupError } from "../base/errors.ts";
import { createRedactor } from "../base/redact.ts";
import type { Adapter } from "../channels/adapter.ts";
import { loadSettings, parseSettings, type Settings, type SettingsInput } from "../settings/load.ts";
import { fullMiddleware, type Middleware } from "./hooks.ts";
import { ProgramRuns } from "./program-runs.ts";
import { fullTools, type Tool } from "./tools.ts";

export interface BotOptions {
  /** A config file. With neither this nor `settings`, the bot is configured as `threadhand start` would be. */
  config?: string;
  /** The keys of a config file, as an object. Relative paths start at the current folder. */
  settings?: SettingsInput;
  /** Offered in every channel, besides the built-in tools. */
  tools?: Tool[];
  /** Chat platforms, besides those in the config. */
  adapters?: Adapter[];
  middleware?: Middleware[];
  /** Gets each line of the log, as JSON with secrets redacted. Without it, warnings and errors go to stderr. */
  log?(line: string): void;
  /** A platform's connection cannot come back, as with a revoked token. The rest of the bot goes on. */
  onFailure?(error: Error): void;
}

export interface Bot {
  /** Resolves once every platform is connected. It does nothing if the bot is running, and may follow `stop`. */
  start(): Promise<void>;
  /** Stops each `ask` that is under way, gives other runs `shutdownGrace`, and closes everything. */
  stop(): Promise<void>;
  /**
   * One run in a new thread, under the policy of the channel `library:local`. Nobody can approve, so a call that would
   * ask is refused. Resolves with the answer, parsed by `schema` if there is one, or rejects with a RunError.
   *
   * @example
   * const { urgent } = await bot.ask("Is the disk alert urgent?", { schema: z.object({ urgent: z.boolean() }) });
   */
  ask<Output>(text: string, options: { schema: z.ZodType<Output>; signal?: AbortSignal }): Promise<Output>;
  ask(text: string, options?: { signal?: AbortSignal }): Promise<string>;
}

const PLATFORM = "library";
const OUR_PLATFORMS = [...PLATFORMS.map(({ name }) => name), "terminal", PLATFORM];
const STOP_WAIT_MS = 5000;

async function settingsOf({ config, settings, adapters = [] }: BotOptions): Promise<Settings> {
  if (config !== undefined && settings) throw new SetupError("Both `config` and `settings` are given.", "Keep one.");
  const platforms = [PLATFORM];
  for (const { platform } of adapters) {
    if (!/^[a-z][a-z0-9-]*$/.test(platform) || [...OUR_PLATFORMS, ...platforms].includes(platform)) {
      throw new SetupError(`An adapter's platform cannot be "${platform}".`, "Choose an unused name in lower case.");
    }
    platforms.push(platform);
  }
  return settings ? parseSettings(settings, { platforms }) : loadSettings({ config, platforms });
}

function loggerOf({ secrets }: Settings, write: BotOptions["log"]): Logger {
  const redactor = createRedactor(secrets);
  const streamWrite = (line: string) => `${JSON.stringify(redactor.deep(JSON.parse(line)))}\n`;
  return pino({ level: write ? "info" : "warn", hooks: { streamWrite } }, write ? { write } : process.stderr);
}

class LibraryBot implements Bot {
  readonly #adapter = new DirectAdapter(PLATFORM, "program", true);
  readonly #programRuns = new ProgramRuns();
  readonly #asking = new Set<Promise<unknown>>();
  readonly #mutex = new KeyedMutex();
  readonly #appOptions: AppOptions;
  #running: { app: App; stopping: AbortController } | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly options: BotOptions,
  ) {
    const { tools = [], adapters = [], middleware = [] } = options;
    // A bot that only answers its program needs no port, and can run beside the real one.
    const listens = configuredPlatforms(settings).length || adapters.length || Object.keys(settings.triggers).length;
    const hooks = middleware.map(fullMiddleware);
    this.#appOptions = {
      log: loggerOf(settings, options.log),
      sidecar: listens ? undefined : PLATFORM,
      adapters: [this.#adapter, ...adapters],
      tools: fullTools(tools, settings),
      middleware: [...(listens ? [] : [this.#programRuns.ownRunsOnly]), ...hooks, this.#programRuns.middleware],
      extensions: [
        ...(tools.length ? ["tools of its own"] : []),
        ...hooks.flatMap((each) => Object.keys(each).map((hook) => `a ${hook} hook`)),
      ],
    };
  }

  start(): Promise<void> {
    return this.#mutex.run(async () => {
      if (this.#running) return;
      const app = await startApp(this.#adapter.admittedBy(this.settings), this.#appOptions);
      this.#running = { app, stopping: new AbortController() };
      void app.failure.then((error) => {
        app.log.error({ err: error }, "a platform cannot be reached any more");
        this.options.onFailure?.(error);
      });
    });
  }

  stop(): Promise<void> {
    return this.#mutex.run(async () => {
      const running = this.#running;
      this.#running = undefined;
      running?.stopping.abort();
      await waitAtMost(STOP_WAIT_MS, Promise.allSettled(this.#asking));
      await running?.app.stop();
    });
  }

  ask<Output>(text: string, options: { schema: z.ZodType<Output>; signal?: AbortSignal }): Promise<Output>;
  ask(text: string, options?: { signal?: AbortSignal }): Promise<string>;
  ask(text: string, { schema, signal }: { schema?: z.ZodType; signal?: AbortSignal } = {}): Promise<unknown> {
    const asking = this.#ask(text, schema, signal).finally(() => this.#asking.delete(asking));
    this.#asking.add(asking);
    return asking;
  }

  async #ask(text: string, schema?: z.ZodType, signal?: AbortSignal): Promise<unknown> {
    if (!this.#running) throw new SetupError("The bot is not running.", "Await bot.start() first.");
    const { app, stopping } = this.#running;
    signal?.throwIfAborted();
    const stop = AbortSignal.any([stopping.signal, signal ?? []].flat());
    const thread = await DirectThread.open(app, this.#adapter);
    return this.#programRuns.ask(thread, text, schema, stop).finally(() => thread.close());
  }
}

/**
 * Checks the settings and the extensions, and rejects with a SetupError if one is wrong. Nothing is opened or contacted
 * until `start`.
 *
 * @example
 * const bot = await createBot({ config: "threadhand.yaml" });
 * await bot.start();
 * console.log(await bot.ask("What does notes.md say?"));
 * await bot.stop();
 */
export async function createBot(options: BotOptions = {}): Promise<Bot> {
  const settings = await settingsOf(options);
  // The settings fall back on the demo, whose canned answers a program would take for real ones.
  if (settings.demo) {
    throw new SetupError("No real model is configured.", "Add `models`, or set a provider's key variable.");
  }
  return new LibraryBot(settings, options);
}
