import type { IncomingMessage, ServerResponse } from "node:http";
import { readBody, sendJson } from "../http.ts";
import type { Fault } from "../platform.ts";
import { Refusal } from "./content.ts";
import { ROUTES } from "./routes.ts";
import type { World } from "./world.ts";

interface Answer {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

export interface RestOptions {
  rateLimits?: boolean;
  /** A call waits for this before it is carried out. `call` is its method and path. */
  before?: (call: string) => unknown;
  /** Answers a call in the server's place, where it returns something. */
  intercept?: (call: string, body: string) => Answer | false | undefined;
}

const PATTERNS = Object.keys(ROUTES).map((route) => ({
  route,
  pattern: new RegExp(`^${route.replaceAll("*", "([^/]+)")}$`),
}));

const failure = (status: number, message: string, code = 0): Answer => ({ status, body: { code, message } });

const tooMany = (seconds: number, headers = {}): Answer => ({
  status: 429,
  body: { message: "You are being rate limited.", retry_after: seconds },
  headers: { ...headers, "retry-after": `${Math.ceil(seconds)}` },
});

function faulty(fault: Fault["with"]): Answer {
  if (typeof fault === "object") return tooMany(fault.retryAfter);
  if (fault === "forbidden") return failure(403, "Missing Permissions", 50013);
  return failure(fault === "soft" ? 503 : 500, "Server Error");
}

async function readRequest(request: IncomingMessage) {
  const [bytes, type = ""] = [await readBody(request), request.headers["content-type"]];
  if (!type.startsWith("multipart/")) return { json: bytes.toString() || "{}", files: [] };
  const form = await new Response(bytes, { headers: { "content-type": type } }).formData();
  const parts = [...form.values()].filter((part) => typeof part !== "string");
  const files = await Promise.all(
    parts.map(async (part) => ({ name: part.name, content: Buffer.from(await part.arrayBuffer()) })),
  );
  return { json: String(form.get("payload_json") ?? "{}"), files };
}

/** The HTTP side: routing, the token, faults and rate limits. */
export function restHandler(world: World, { rateLimits, before, intercept }: RestOptions) {
  const buckets = new Map<string, { resetAt: number; used: number }>();

  /** Discord's windows are fixed: each begins with its first call. */
  function count(key: string, limit: number, perMs: number) {
    const now = performance.now();
    const known = buckets.get(key);
    const bucket = known && known.resetAt > now ? known : { resetAt: now + perMs, used: 0 };
    buckets.set(key, bucket);
    return { limit, left: limit - ++bucket.used, seconds: Math.ceil(bucket.resetAt - now) / 1000 };
  }

  function quota(route: string, kind: string, channelId: string): Answer {
    const all = count("global", 50, 1000);
    if (all.left < 0) return tooMany(all.seconds, { "x-ratelimit-global": "true" });
    if (!route.includes("/channels/")) return { status: 200 };
    const { limit, left, seconds } =
      kind === "react" ? count(route + channelId, 1, 250) : count(route + channelId, 5, 5000);
    const headers = {
      "x-ratelimit-bucket": btoa(route),
      "x-ratelimit-limit": `${limit}`,
      "x-ratelimit-remaining": `${Math.max(left, 0)}`,
      "x-ratelimit-reset-after": `${seconds}`,
    };
    return left < 0 ? tooMany(seconds, headers) : { status: 200, headers };
  }

  function attempt(route: string, work: () => unknown): Answer {
    try {
      const body = work();
      return { status: body === undefined ? 204 : 200, body };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.violation) world.violations.push(`${route}: ${error.violation}`);
      return failure(error.status, error.message, error.code);
    }
  }

  function serveFile(url: URL, response: ServerResponse): void {
    const [signature, file] = url.pathname.split("/").slice(2);
    const content = world.files.get(file);
    const fault = world.takeFault("download", url.href);
    const signed = content && signature === `${world.signature}`;
    const { status, headers } = fault ? faulty(fault) : ({ status: signed ? 200 : 404 } as Answer);
    world.logCall("GET /files/*", "download").status = status;
    response.writeHead(status, headers).end(status === 200 ? content : "This content is no longer available.");
  }

  return async (request: IncomingMessage, response: ServerResponse) => {
    const url = new URL(request.url ?? "", world.url);
    if (url.pathname.startsWith("/files/")) return serveFile(url, response);
    const line = `${request.method} ${decodeURIComponent(url.pathname).replace(/^\/api\/v10/, "")}`;
    const { route, pattern } = PATTERNS.find((each) => each.pattern.test(line)) ?? {};
    if (!route || !pattern) {
      world.violations.push(`there is no route ${line}`);
      return sendJson(response, 404, { code: 0, message: "404: Not Found" });
    }
    const ids = pattern.exec(line)?.slice(1) ?? [];
    const { json, files } = await readRequest(request);
    await before?.(line);
    const kind = files.length > 0 ? "upload" : ROUTES[route][0];
    const call = world.logCall(route, kind);
    const run = () =>
      attempt(route, () => ROUTES[route][1](world, ids, { body: JSON.parse(json), files, query: url.searchParams }));

    function decide(): Answer {
      if (kind === "interaction") return run();
      if (request.headers.authorization !== `Bot ${world.token}`) return failure(401, "401: Unauthorized");
      const allowance = rateLimits ? quota(route as string, kind, ids[0]) : undefined;
      if (allowance?.status === 429) return allowance;
      const fault = world.takeFault(kind, `${line} ${json}`);
      if (fault === "landed") run();
      return fault ? faulty(fault) : { ...allowance, ...run() };
    }

    const { status, body, headers } = intercept?.(line, json) || decide();
    call.status = status;
    return status === 204 ? response.writeHead(204, headers).end() : sendJson(response, status, body, headers);
  };
}
