import { join } from "node:path";
import type { Logger } from "pino";
import { DirectAdapter } from "../../adapters/direct/adapter.ts";
import { DirectThread } from "../../adapters/direct/thread.ts";
import { PLATFORMS } from "../../adapters/platforms.ts";
import type { Middleware } from "../../agent/hooks.ts";
import { type Card, isKind, type Run, type State } from "../../agent/log/state.ts";
import type { ModelRequest } from "../../agent/models/model.ts";
import { scriptedModel } from "../../agent/models/scripted.ts";
import { type App, startApp } from "../../app/start.ts";
import { formatDuration } from "../../base/units.ts";
import { policyOf } from "../../channels/policy.ts";
import type { Settings } from "../../settings/load.ts";
import { ANSWER, checkupTurn } from "./script.ts";

const MOST_STEPS = 8;
const STOP_TIMEOUT_MS = 5000;

export interface CheckupOptions {
  real: boolean;
  timeoutMs: number;
  log: Logger;
  signal: AbortSignal;
}

/** Keeps the operator's models and prompts, and drops their data, platforms, tools and rules. */
function confined(settings: Settings, folder: string, real: boolean): Settings {
  return {
    ...settings,
    ...Object.fromEntries(PLATFORMS.map(({ name }) => [name, undefined])),
    redis: undefined,
    ...{ skills: undefined, runbooks: undefined, mcp: {}, tools: {}, agents: {}, triggers: {}, channels: {} },
    dataDir: join(folder, "data"),
    budget: {},
    defaults: {
      model: real ? policyOf(settings, "").model : "main",
      workspace: join(folder, "work"),
      maxSteps: MOST_STEPS,
      disable: ["shell", "web_fetch"],
    },
  };
}

/** A whole bot in a temporary folder, with one person who asks and approves. */
export class CheckupBot {
  readonly adapter = new DirectAdapter("checkup", "Checkup");
  readonly settings: Settings;
  readonly workspace: string;
  readonly conversations: DirectThread[] = [];
  /** The latest request to the model. */
  request: ModelRequest | undefined;
  /** Awaited after the model has replied, and before the reply is recorded. */
  afterReply: (() => Promise<void>) | undefined;
  #app: App | undefined;

  constructor(
    settings: Settings,
    folder: string,
    private readonly options: CheckupOptions,
  ) {
    this.settings = this.adapter.admittedBy(confined(settings, folder, options.real));
    this.workspace = policyOf(this.settings, this.adapter.channel).workspace;
  }

  get app(): App {
    if (!this.#app) throw new Error("The bot is not running.");
    return this.#app;
  }

  async start(): Promise<void> {
    const { real, log } = this.options;
    const watch: Middleware = {
      modelCall: async ({ request }, next) => {
        this.request = request;
        const reply = await next();
        await this.afterReply?.();
        return reply;
      },
    };
    this.#app = await startApp(this.settings, {
      log,
      sidecar: "checkup",
      adapters: [this.adapter],
      middleware: [watch],
      models: real ? undefined : [scriptedModel("main", checkupTurn)],
    });
  }

  async stop(): Promise<void> {
    for (const directThread of this.conversations) directThread.close();
    await this.#app?.stop(0);
    this.#app = undefined;
  }

  async converse(): Promise<DirectThread> {
    const directThread = await DirectThread.open(this.app, this.adapter);
    this.conversations.push(directThread);
    return directThread;
  }

  /** Drives one run to its end. It answers each question, and denies each card for which `approves` is false. */
  async ask(directThread: DirectThread, text: string, approves = (_: Card, __: State) => false): Promise<Run> {
    const { timeoutMs, signal } = this.options;
    const late = AbortSignal.timeout(timeoutMs);
    const over = AbortSignal.any([signal, late]);
    signal.throwIfAborted();
    await directThread.say(text);
    for (let card = await directThread.untilIdleOrCard(over); card; card = await directThread.untilIdleOrCard(over)) {
      const refusal = await directThread.decide(
        card,
        isKind(card, "question")
          ? { action: "answer", text: ANSWER }
          : { action: approves(card, directThread.state) ? "approve" : "deny" },
      );
      if (refusal) await directThread.giveUp(card, refusal);
    }
    const run = directThread.state.runs.at(-1);
    if (run?.end) return run;
    await directThread.stop();
    await directThread.untilIdleOrCard(AbortSignal.timeout(STOP_TIMEOUT_MS));
    throw new Error(late.aborted ? `The run did not end within ${formatDuration(timeoutMs)}.` : "Interrupted.");
  }
}
