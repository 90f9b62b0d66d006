import type { IncomingMessage, ServerResponse } from "node:http";
import { readBody, sendJson } from "../http.ts";
import { METHODS, type Method } from "./methods.ts";
import { check, type Json, Refused, refuse } from "./screen.ts";
import { TOKENS, type Workspace } from "./workspace.ts";

const JSON_FIELDS = ["blocks", "metadata", "view", "files"];
const REPLIES_PER_TRIGGER = 5;

/** Slack's HTTP side: the Web API, response URLs and files. */
export class WebApi {
  /** What the x-oauth-scopes header reports, if anything. */
  scopes: string[] | undefined;
  /** By method, error codes with which to refuse the next calls. */
  readonly refusals = new Map<string, string[]>();
  /** The error code with which to refuse every post and upload in a thread. */
  threadRefusal: string | undefined;

  constructor(
    private readonly slack: Workspace,
    private readonly rateLimits: boolean,
  ) {}

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, area, name] = (request.url ?? "").split("/");
    const body = await readBody(request);
    const token = request.headers.authorization?.replace("Bearer ", "");
    const file = this.slack.files.get(name);
    if (area === "api") return this.#call(name, token, Object.fromEntries(new URLSearchParams(String(body))), response);
    if (area === "respond") return this.#respond(name, JSON.parse(String(body)), response);
    if (!file) return sendJson(response, 404, {});
    if (area === "files") return this.#download(file, token, response);
    file.content = body;
    file.raw.size = body.length;
    response.end("OK");
  }

  #waitMs(name: string, { perMinute }: Method, channel: string): number {
    if (!this.rateLimits) return 0;
    const inChannel = name === "chat.postMessage" ? this.slack.spend(channel, 3, 3000) : 0;
    return inChannel || this.slack.spend(name, perMinute, 60_000);
  }

  #call(name: string, token: string | undefined, args: Json, response: ServerResponse): void {
    const method = METHODS[name];
    const call = this.slack.logCall(name, method?.kind ?? "other");
    const answer = (status: number, body: Json, headers = {}) => {
      call.status = status;
      sendJson(response, status, body, { ...headers, ...(this.scopes && { "x-oauth-scopes": this.scopes.join(",") }) });
    };
    const fault = this.slack.takeFault(call.kind, Object.values(args).join("\n"));
    const waitS =
      typeof fault === "object" ? fault.retryAfter : method && this.#waitMs(name, method, args.channel) / 1000;
    if (waitS) answer(429, { ok: false, error: "ratelimited" }, { "retry-after": Math.ceil(waitS) });
    else if (fault === "error") answer(500, {});
    else if (fault === "soft") answer(200, { ok: false, error: "internal_error" });
    else if (fault === "forbidden")
      answer(200, { ok: false, error: method.scope ? "missing_scope" : "not_in_channel", needed: method.scope });
    else {
      const result = this.#attempt(name, () => {
        if (!method) refuse("unknown_method", "there is no such method");
        if (token !== (name === "apps.connections.open" ? TOKENS.appToken : TOKENS.botToken)) refuse("invalid_auth");
        const refusal = this.refusals.get(name)?.shift();
        if (refusal) refuse(refusal);
        if (this.threadRefusal && args.thread_ts && ["post", "upload"].includes(method.kind))
          refuse(this.threadRefusal);
        for (const field of JSON_FIELDS) args[field] &&= JSON.parse(args[field]);
        return method.run(this.slack, args);
      });
      answer(fault === "landed" ? 500 : 200, fault === "landed" ? {} : result);
    }
  }

  #attempt(name: string, work: () => Json): Json {
    try {
      return { ok: true, ...work() };
    } catch (error) {
      const { code, flaw } = error instanceof Refused ? error : { code: "invalid_arguments", flaw: String(error) };
      if (flaw) this.slack.violations.push(`${name}: ${code}: ${flaw}`);
      return { ok: false, error: code };
    }
  }

  #respond(id: string, body: Json, response: ServerResponse): void {
    const call = this.slack.logCall("response_url", "notice");
    const result = this.#attempt("response_url", () => {
      const trigger = this.slack.triggers.get(id);
      if (!trigger || ++trigger.replies > REPLIES_PER_TRIGGER) refuse("used_url", "a response URL works five times");
      if (body.replace_original !== false) refuse("invalid_arguments", "the reply would replace the card");
      const content = { text: body.text, blocks: body.blocks };
      check(content);
      const { channel, user } = trigger;
      const privateTo = body.response_type === "in_channel" ? undefined : user;
      this.slack.publish({ author: "self", channel, thread: body.thread_ts, privateTo }, content);
    });
    call.status = result.ok ? 200 : 404;
    sendJson(response, call.status, result);
  }

  #download({ raw, content }: Json, token: string | undefined, response: ServerResponse): void {
    const call = this.slack.logCall("download", "download");
    const fault = this.slack.takeFault("download", raw.name);
    if (fault === "forbidden" || token !== TOKENS.botToken)
      response.writeHead(200, { "content-type": "text/html" }).end("<html><title>Sign in to Slack</title></html>");
    else if (fault) {
      call.status = typeof fault === "object" ? 429 : 500;
      sendJson(response, call.status, {}, typeof fault === "object" ? { "retry-after": fault.retryAfter } : {});
    } else response.writeHead(200, { "content-type": raw.mimetype }).end(content);
  }
}
