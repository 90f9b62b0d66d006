import type { Hono } from "hono";
import type { Logger } from "pino";
import { oneLine } from "../base/text.ts";
import type { Queue } from "../scheduler/scheduler.ts";
import type { Store } from "../store/store.ts";
import type { AlertThreads } from "./alert-threads.ts";
import { type Recurring, serveClock } from "./clock.ts";
import { SCHEDULE_KEY, type Schedules } from "./schedules.ts";
import type { TriggerSettings } from "./settings.ts";
import { type TriggerRuns, triggerActor } from "./trigger-runs.ts";
import { Webhooks } from "./webhooks.ts";

const CONFIG_KEY = "config:";

interface TriggersDeps {
  triggers: Record<string, TriggerSettings>;
  timezone: string;
  webhookKb: number;
  /** Gets the webhooks' routes. */
  http: Hono;
  store: Store;
  cron: Queue;
  schedules: Schedules;
  triggerRuns: TriggerRuns;
  alertThreads: AlertThreads;
  log: Logger;
}

/** Starts the runs that nobody asks for in chat: those of webhooks and schedules. Only the active gateway has one. */
export class Triggers {
  readonly #webhooks: Webhooks;

  constructor(private readonly deps: TriggersDeps) {
    const { alertThreads, triggers, webhookKb, http, log } = deps;
    this.#webhooks = new Webhooks({ alertThreads, triggers, maxKb: webhookKb, log });
    this.#webhooks.mount(http);
  }

  async start(): Promise<void> {
    const { triggers, triggerRuns, store, cron: queue, log } = this.deps;
    await serveClock({ triggerRuns, store, queue, log, find: (key) => this.#find(key) });
    for (const [name, { cron }] of Object.entries(triggers)) if (cron) await queue.wake(CONFIG_KEY + name);
    this.#webhooks.open = true;
  }

  /** A firing that is cut short stays pending. */
  stop(): Promise<void> {
    this.#webhooks.open = false;
    return this.deps.cron.drain();
  }

  async #find(key: string): Promise<Recurring | undefined> {
    const { schedules, triggers, timezone } = this.deps;
    if (key.startsWith(SCHEDULE_KEY)) return schedules.find(key);
    const name = key.slice(CONFIG_KEY.length);
    const trigger = triggers[name];
    if (!trigger?.cron) return undefined;
    return {
      cron: trigger.cron,
      timezone: trigger.timezone ?? timezone,
      channel: trigger.channel,
      actor: triggerActor(name),
      headline: `⏰ ${name}: ${oneLine(trigger.prompt ?? `/run ${trigger.runbook}`, 200)}`,
      work: trigger,
    };
  }
}
