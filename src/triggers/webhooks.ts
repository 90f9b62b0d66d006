import type { Context, Hono } from "hono";
import { auth as basicAuthOf } from "hono/utils/basic-auth";
import type { Logger } from "pino";
import { BadInput } from "../agent/runbooks/folder.ts";
import { decodeText } from "../base/decode.ts";
import { SetupError } from "../base/errors.ts";
import { bearerOf, bodyOf, isSameSecret } from "../base/http-request.ts";
import { Refusal } from "../channels/inbound/refusal.ts";
import type { AlertThreads } from "./alert-threads.ts";
import { type Delivery, deliveryOf } from "./alerts.ts";
import { usesBody } from "./body-inputs.ts";
import type { TriggerSettings } from "./settings.ts";

/** The token is a bearer token or, with any user name, a Basic password. */
const hasToken = ({ req }: Context, token: string): boolean =>
  isSameSecret(bearerOf(req.raw) ?? basicAuthOf(req.raw)?.password, token);

function readDelivery(body: Buffer): Delivery | undefined {
  try {
    return deliveryOf(decodeText(body).trim() || "{}");
  } catch {
    return undefined;
  }
}

interface WebhooksDeps {
  alertThreads: AlertThreads;
  log: Logger;
  settings: { triggers: Record<string, TriggerSettings>; limits: { webhookKb: number } };
}

/** `POST` or `PUT /hooks/NAME`. It answers 2xx only once the run is stored, so a sender that retries loses nothing. */
export class Webhooks {
  /** False on a gateway that is standing by or shutting down. */
  open = false;

  constructor(private readonly deps: WebhooksDeps) {}

  mount(http: Hono): void {
    http.on(["POST", "PUT"], "/hooks/:name", (context) => this.#receive(context, context.req.param("name")));
  }

  async #receive(context: Context, name: string): Promise<Response> {
    const { alertThreads, settings, log } = this.deps;
    const [triggers, maxKb] = [settings.triggers, settings.limits.webhookKb];
    const refuse = (status: 400 | 401 | 404 | 413 | 422 | 429 | 503, error: string) => context.json({ error }, status);
    const trigger = Object.hasOwn(triggers, name) ? triggers[name] : undefined;
    if (!trigger?.webhook) return refuse(404, "There is no such webhook. Add it under `triggers` in the config.");
    if (!hasToken(context, trigger.webhook.token))
      return refuse(401, "Send this trigger's token as `Authorization: Bearer TOKEN`, or as a Basic password.");
    const body = await bodyOf(context, maxKb * 1024);
    if (!body) return refuse(413, `The body is over the limit of ${maxKb} KB (limits.webhookKb).`);
    if (!this.open) return refuse(503, "This gateway is not the active one. Try again.");
    const delivery = readDelivery(body);
    if (!delivery) return refuse(400, "The body must be JSON.");
    try {
      return context.json(await alertThreads.deliver(name, trigger, delivery), 202);
    } catch (error) {
      if (error instanceof Refusal && error.passing) {
        context.header("retry-after", "60");
        // Alertmanager tries again after a 5xx, but takes a 429 as final.
        return refuse(delivery.grouped ? 503 : 429, error.message);
      }
      if (error instanceof BadInput && usesBody(trigger.inputs?.[error.input] ?? "")) return refuse(422, error.message);
      log.error({ trigger: name, err: error }, "a webhook was not accepted");
      const why =
        error instanceof SetupError || error instanceof Refusal
          ? error.message
          : "Try again; the bot's log has the error.";
      return refuse(503, `Not accepted. ${why}`);
    }
  }
}
