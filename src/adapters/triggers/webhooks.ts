import { createHash, timingSafeEqual } from "node:crypto";
import type { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { Logger } from "pino";
import { z } from "zod";
import { Turns } from "../../base/async.ts";
import { decodeText } from "../../base/decode.ts";
import { SetupError } from "../../base/errors.ts";
import { randomId } from "../../base/ids.ts";
import { Refusal } from "../../channels/inbound/intake.ts";
import { escapeMarkdown } from "../../channels/outbound/markdown/literal.ts";
import { Records } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";
import { type Alert, alertOf } from "./alerts.ts";
import { type FiringParts, fire, payloadRemark, threadFor, triggerActor } from "./firing.ts";
import type { TriggerSettings } from "./settings.ts";

export const EPISODE_MS = 24 * 3_600_000;

/** One alert, from its first delivery until it resolves or a day passes. */
const Episode = z.object({
  id: z.string(),
  at: z.number(),
  summary: z.string(),
  content: z.string(),
  deliveries: z.number(),
});

export const episodesIn = (store: Store) => new Records(store, "alert", Episode);

// Each repeat is counted, but only some are announced, so that a flapping alert does not bury its thread.
const isMilestone = (deliveries: number) => deliveries === 2 || /^10+$/.test(String(deliveries));

const hash = (text: string) => createHash("sha256").update(text).digest();

export interface WebhookParts extends FiringParts {
  store: Store;
  log: Logger;
  triggers: Record<string, TriggerSettings>;
  maxKb: number;
}

/** `POST /hooks/NAME`. It answers 2xx only once the run is stored, so a sender that retries loses nothing. */
export class Webhooks {
  /** False on a gateway that is standing by or shutting down. */
  open = false;
  readonly #episodes;
  readonly #turns = new Turns();

  constructor(private readonly parts: WebhookParts) {
    this.#episodes = episodesIn(parts.store);
  }

  mount(http: Hono): void {
    const { triggers, maxKb, log } = this.parts;
    const triggerNamed = (name: string) => (Object.hasOwn(triggers, name) ? triggers[name] : undefined);
    http.post(
      "/hooks/:name",
      async (context, next) => {
        const token = triggerNamed(context.req.param("name"))?.webhook?.token;
        if (!token)
          return context.json({ error: "There is no such webhook. Add it under `triggers` in the config." }, 404);
        const given = /^Bearer\s+(.+)$/i.exec(context.req.header("authorization") ?? "")?.[1] ?? "";
        if (timingSafeEqual(hash(given), hash(token))) return next();
        return context.json({ error: "Send this trigger's token as `Authorization: Bearer TOKEN`." }, 401);
      },
      bodyLimit({
        maxSize: maxKb * 1024,
        onError: (context) =>
          context.json({ error: `The body is over the limit of ${maxKb} KB (limits.webhookKb).` }, 413),
      }),
      async (context) => {
        const name = context.req.param("name");
        const trigger = triggerNamed(name);
        if (!trigger || !this.open)
          return context.json({ error: "This gateway is not the active one. Try again." }, 503);
        const payload = decodeText(new Uint8Array(await context.req.arrayBuffer())).trim() || "{}";
        const alert = readAlert(payload);
        if (!alert) return context.json({ error: "The body must be JSON." }, 400);
        try {
          const key = `${name}:${alert.identity}`;
          return context.json(
            await this.#turns.take(() => this.#deliver(key, name, trigger, alert, payload), key),
            202,
          );
        } catch (error) {
          if (error instanceof Refusal) return context.json({ error: error.message }, 429);
          log.error({ trigger: name, err: error }, "a webhook was not accepted");
          const why = error instanceof SetupError ? error.message : "Try again; the bot's log has the error.";
          return context.json({ error: `Not accepted. ${why}` }, 503);
        }
      },
    );
  }

  async #deliver(key: string, name: string, trigger: TriggerSettings, alert: Alert, payload: string) {
    const { parts } = this;
    const actor = triggerActor(name);
    const stored = await this.#episodes.get(key);
    let episode = stored && (alert.resolved || Date.now() - stored.at < EPISODE_MS) ? stored : undefined;
    if (!episode && alert.resolved) return { result: "ignored" };
    if (!episode) {
      await parts.intake.admit(actor);
      // Stored before the thread opens, so that a retry after a crash finds the same one.
      episode = {
        id: randomId(),
        at: Date.now(),
        summary: parts.redact(alert.summary),
        content: alert.content,
        deliveries: 0,
      };
      await this.#episodes.set(key, episode);
    }
    const headline = `🔔 ${name}${episode.summary && `: ${episode.summary}`}`;
    const firing = { key: `alert:${episode.id}`, channel: trigger.channel, actor, headline, work: trigger, payload };
    // An alert that is over starts no run, even if none of its deliveries did.
    const { session, started } = alert.resolved
      ? { session: await threadFor(parts, firing), started: false }
      : await fire(parts, firing);
    const deliveries = episode.deliveries + 1;
    // A crash can make two deliveries share a number.
    const id = `${deliveries}:${alert.resolved ? "resolved" : alert.content}`;
    const news = alert.resolved
      ? "✓ Resolved."
      : alert.content !== episode.content
        ? `Updated: ${escapeMarkdown(parts.redact(alert.summary))}`
        : undefined;
    if (news)
      await parts.intake.submit(session, [await payloadRemark(parts, session, `payload:${id}`, actor, payload)]);
    const notice = news ?? (isMilestone(deliveries) ? `Still firing: delivered ${deliveries} times.` : undefined);
    if (notice) await parts.intake.notify(session, `repeat:${id}`, notice);

    if (alert.resolved) await this.#episodes.delete(key);
    else await this.#episodes.set(key, { ...episode, content: alert.content, deliveries });
    return { result: started ? "started" : alert.resolved ? "resolved" : "repeat", ...session.place };
  }
}

function readAlert(payload: string): Alert | undefined {
  try {
    return alertOf(payload);
  } catch {
    return undefined;
  }
}
