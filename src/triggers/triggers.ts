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
  settings: { triggers: Record<string, TriggerSettings>; timezone: string; limits: { webhookKb: number } };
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
    const { alertThreads, settings, http, log } = deps;
    this.#webhooks = new Webhooks({ alertThreads, settings, log });
    this.#webhooks.mount(http);
  }

  async start(): Promise<void> {
    const { triggerRuns, store, cron: queue, log } = this.deps;
    await serveClock({ triggerRuns, store, queue, log, find: (key) => this.#find(key) });
    await this.setClocks();
    this.#webhooks.open = true;
  }

  /** Works out when each of the config's schedules next fires. One that has left the config ends when it comes due. */
  async setClocks(): Promise<void> {
    const { settings, cron: queue } = this.deps;
    for (const [name, { cron }] of Object.entries(settings.triggers)) if (cron) await queue.wake(CONFIG_KEY + name);
  }

  /** A firing that is cut short stays pending. */
  stop(): Promise<void> {
    this.#webhooks.open = false;
    return this.deps.cron.drain();
  }

  async #find(key: string): Promise<Recurring | undefined> {
    const { schedules, settings } = this.deps;
    if (key.startsWith(SCHEDULE_KEY)) return schedules.find(key);
    const name = key.slice(CONFIG_KEY.length);
    const trigger = settings.triggers[name];
    if (!trigger?.cron) return undefined;
    return {
      cron: trigger.cron,
      timezone: trigger.timezone ?? settings.timezone,
      channel: trigger.channel,
      actor: triggerActor(name),
      headline: `⏰ ${name}: ${oneLine(trigger.prompt ?? `/run ${trigger.runbook}`, 200)}`,
      work: trigger,
    };
  }
}
