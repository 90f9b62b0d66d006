import { type App, isValidSlackRequest } from "@slack/bolt";
import type { Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { Logger } from "pino";
import { z } from "zod";
import { messageOf } from "../../base/errors.ts";
import type { Connection } from "./connection.ts";

const MAX_BYTES = 2 ** 20;
const MAX_AGE_S = 5 * 60;

const Body = z.record(z.string(), z.unknown());

/** Events come as JSON, commands as a form, and clicks as JSON inside a form. */
function decode(raw: string, isForm: boolean): z.infer<typeof Body> | undefined {
  try {
    if (!isForm) return Body.parse(JSON.parse(raw));
    const form = Object.fromEntries(new URLSearchParams(raw));
    return form.payload === undefined ? form : Body.parse(JSON.parse(form.payload));
  } catch {
    return undefined;
  }
}

/** Events, commands and clicks as signed requests to POST /slack/events. */
export class HttpConnection implements Connection {
  #app: App | undefined;

  constructor(
    private readonly signingSecret: string,
    http: Hono,
    private readonly log: Logger,
  ) {
    const limit = bodyLimit({ maxSize: MAX_BYTES, onError: (context) => context.text("Too large.", 413) });
    http.post("/slack/events", limit, (context) => this.#handle(context));
  }

  async open(app: App): Promise<void> {
    this.#app = app;
  }

  connected(): boolean {
    return this.#app !== undefined;
  }

  async close(): Promise<void> {
    this.#app = undefined;
  }

  #signed({ req }: Context, body: string): boolean {
    const timestamp = Number(req.header("x-slack-request-timestamp"));
    const headers = {
      "x-slack-request-timestamp": timestamp,
      "x-slack-signature": req.header("x-slack-signature") ?? "",
    };
    // Bolt checks the age only towards the past.
    const recent = Math.abs(Date.now() / 1000 - timestamp) <= MAX_AGE_S;
    return recent && isValidSlackRequest({ signingSecret: this.signingSecret, body, headers });
  }

  async #handle(context: Context): Promise<Response> {
    const raw = await context.req.text();
    const isForm = context.req.header("content-type")?.includes("x-www-form-urlencoded") ?? false;
    // Slack checks the certificate of a command's address with a request that it does not sign.
    if (isForm && new URLSearchParams(raw).has("ssl_check")) return context.body(null, 200);
    if (!this.#signed(context, raw)) return context.text("Bad or stale signature. Check slack.signingSecret.", 401);
    const body = decode(raw, isForm);
    if (!body) return context.text("Unreadable body.", 400);
    if (body.type === "url_verification") return context.json({ challenge: body.challenge });
    const app = this.#app;
    // Slack sends an event again if it is refused.
    if (!app) return context.text("Not ready.", 503);
    await new Promise<void>((acknowledge) => {
      app
        .processEvent({ body, ack: async () => acknowledge() })
        .catch((error) => this.log.warn({ reason: messageOf(error) }, "A Slack event could not be taken in"))
        .finally(acknowledge);
    });
    return context.body(null, 200);
  }
}
