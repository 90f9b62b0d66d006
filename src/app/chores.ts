import type { WebAdapter } from "../adapters/web/adapter.ts";
import type { RunbookFolder } from "../agent/runbooks/folder.ts";
import type { Tool } from "../agent/tools/tool.ts";
import { platformOf } from "../base/place.ts";
import { oneLine } from "../base/text.ts";
import type { Gateway } from "../channels/gateway.ts";
import type { Command } from "../channels/inbound/commands/command.ts";
import type { Intake } from "../channels/inbound/intake.ts";
import { screensIn } from "../channels/outbound/screen.ts";
import { policyOf } from "../channels/policy.ts";
import { WAITING_KEEP_MS, waitingIn } from "../ledger/waiting.ts";
import { warningKeepMs, warningsIn } from "../ledger/warnings.ts";
import { Retention } from "../sessions/retention.ts";
import { type Recurring, serveClock } from "../triggers/clock.ts";
import { scheduleCommand } from "../triggers/command.ts";
import { EPISODE_MS, episodesIn } from "../triggers/episodes.ts";
import { type FiringParts, triggerActor } from "../triggers/firing.ts";
import { SCHEDULE_KEY, Schedules } from "../triggers/schedules.ts";
import { Webhooks } from "../triggers/webhooks.ts";
import type { Services } from "./services.ts";
import { workspaceOf } from "./workspaces.ts";

const CONFIG_KEY = "config:";

/** What the bot does with nobody asking: webhooks, schedules and retention. Only the active gateway starts them. */
export class Chores {
  readonly #schedules: Schedules;
  #webhooks: Webhooks | undefined;
  #start: (() => Promise<void>) | undefined;

  constructor(private readonly services: Services) {
    this.#schedules = new Schedules(services.store, services.scheduler.queue("cron"));
  }

  tool(): Tool {
    return this.#schedules.tool();
  }

  command(intake: Intake): Command {
    return scheduleCommand({ ...this.services.settings, schedules: this.#schedules, intake });
  }

  /** Adds the routes, so it must come before the HTTP server listens. */
  mount(
    { intake, startRun }: Pick<Gateway, "intake" | "startRun">,
    runbookFolder: RunbookFolder,
    web: WebAdapter | undefined,
  ): void {
    const { settings, store, scheduler, redactor, http, log } = this.services;
    const parts: FiringParts = {
      intake,
      startRun,
      runbookJob: (channel, name, inputs) => runbookFolder.job(name, inputs, policyOf(settings, channel).disable),
      workspaceOf: (channel) => workspaceOf(settings, channel),
      redact: redactor.text,
    };
    this.#webhooks = new Webhooks({
      ...parts,
      store,
      log,
      triggers: settings.triggers,
      maxKb: settings.limits.webhookKb,
    });
    this.#webhooks.mount(http);
    const retention = new Retention({
      ...this.services,
      ...parts,
      screens: screensIn(store),
      retentionMs: settings.retention,
      queue: scheduler.queue("retention"),
      forget: async (place) => (platformOf(place.channel) === web?.platform ? web.forget(place) : undefined),
      dated: [
        ...[intake.roots, episodesIn(store)].map((records) => ({ records, keepMs: () => EPISODE_MS })),
        { records: warningsIn(store), keepMs: warningKeepMs },
        { records: waitingIn(store), keepMs: () => WAITING_KEEP_MS },
      ],
    });
    this.#start = async () => {
      const queue = scheduler.queue("cron");
      await serveClock({ ...parts, store, log, queue, find: (key) => this.#find(key) });
      for (const [name, { cron }] of Object.entries(settings.triggers)) if (cron) await queue.wake(CONFIG_KEY + name);
      await retention.start();
    };
  }

  async start(): Promise<void> {
    await this.#start?.();
    if (this.#webhooks) this.#webhooks.open = true;
  }

  /** What is cut short stays pending. */
  async stop(): Promise<void> {
    if (this.#webhooks) this.#webhooks.open = false;
    await Promise.allSettled(["cron", "retention"].map((name) => this.services.scheduler.queue(name).drain()));
  }

  async #find(key: string): Promise<Recurring | undefined> {
    if (key.startsWith(SCHEDULE_KEY)) return this.#schedules.find(key);
    const { triggers, timezone } = this.services.settings;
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
