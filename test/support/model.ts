import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { pause } from "../../src/base/async.ts";

const API_KEY = "sk-loopback-model-key";
/** The time and id before a chat message. `prompt` and `last` leave it out, and `messages` has it. */
const STAMP = /^\[\d{4}-\d\d-\d\d \d\d:\d\d \S+, [^\]\n]+\] /gm;

export interface Reply {
  /** Functions in a list are awaited where they stand, which holds the stream open. */
  text?: string | (string | (() => unknown))[];
  reasoning?: string;
  /** A string `args` is sent as it is. */
  calls?: { name: string; args?: unknown; id?: string }[];
  /** `input` includes `cached`. With null, the server bills but reports nothing. */
  usage?: { input?: number; output?: number; cached?: number } | null;
  paceMs?: number;
  chunkSize?: number;
  /** An HTTP error in place of an answer; `retryAfter` is in seconds. */
  status?: number;
  error?: string;
  code?: string;
  retryAfter?: number;
  /** After the text: break the socket, leave it open, close with no finish reason, send an error, or hit the limit. */
  end?: "cut" | "hang" | "early" | "error" | "length";
}

interface WireMessage {
  role: string;
  content?: string | { text?: string }[] | null;
  tool_call_id?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
}

interface Body {
  messages: WireMessage[];
  tools?: { function: { name: string } }[];
  stream_options?: { include_usage?: boolean };
  [option: string]: unknown;
}

export interface SeenRequest {
  body: Body;
  messages: WireMessage[];
  /** The names of the tools on offer. */
  tools: string[];
  system: string;
  /** Every user message, joined. */
  prompt: string;
  /** Every tool result. */
  results: string[];
  /** The last message's text. */
  last: string;
  /** What the provider would charge for; absent after an HTTP error. */
  billed?: { input: number; output: number; cached: number };
  /** The usage was sent to the client. */
  reported: boolean;
  /** The client hung up first. */
  aborted: boolean;
}

type Script = (request: SeenRequest) => Reply | string | undefined | Promise<Reply | string | undefined>;

const textOf = ({ content }: WireMessage) =>
  typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("\n");

function isJsonObject(text: string) {
  try {
    return JSON.parse(text).constructor === Object;
  } catch {
    return false;
  }
}

/** What a strict provider would refuse in this request. */
function faultIn({ messages, tools = [] }: Body): string | undefined {
  const misnamed = tools.find((tool) => !/^[a-zA-Z_][\w-]{0,63}$/.test(tool.function.name));
  if (misnamed) return `invalid tool name ${misnamed.function.name}`;
  if (!messages.some(({ role }) => role === "user")) return "no user message";
  const used = new Set<string>();
  let owed: string[] = [];
  for (const message of messages) {
    if (message.role === "tool") {
      if (!owed.includes(message.tool_call_id ?? "")) return `result for no call: ${message.tool_call_id}`;
      owed = owed.filter((id) => id !== message.tool_call_id);
      continue;
    }
    if (owed.length) break;
    if (!message.content?.length && !message.tool_calls?.length) return `empty ${message.role} message`;
    for (const { id, function: called } of message.tool_calls ?? []) {
      if (used.has(id) || !/^[\w-]{1,40}$/.test(id)) return `repeated or invalid call id ${id}`;
      if (!isJsonObject(called.arguments)) return `arguments of ${id} are not a JSON object`;
      used.add(id);
      owed.push(id);
    }
  }
  return owed.length ? `no result for ${owed.join(", ")}` : undefined;
}

function refuse(response: ServerResponse, { status = 400, error = "Scripted failure.", code, retryAfter }: Reply) {
  if (retryAfter !== undefined) response.setHeader("retry-after", retryAfter);
  response.writeHead(status, { "content-type": "application/json" });
  response.end(JSON.stringify({ error: { message: error, code } }));
}

async function answer(response: ServerResponse, request: SeenRequest, reply: Reply) {
  const { text = [], calls = [], paceMs, chunkSize = 16, end } = reply;
  const send = (chunk: object) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  const delta = (fields: object, finish?: string) => send({ choices: [{ delta: fields, finish_reason: finish }] });
  const chunks = (whole: string) => whole.match(new RegExp(`.{1,${chunkSize}}`, "gsu")) ?? [];
  const billed = { input: 100, output: 20, cached: 0, ...reply.usage };
  request.billed = billed;

  response.writeHead(200, { "content-type": "text/event-stream" });
  delta({ role: "assistant", reasoning_content: reply.reasoning });
  for (const piece of [text].flat()) {
    if (typeof piece === "function") await piece();
    for (const content of typeof piece === "string" ? chunks(piece) : []) {
      if (request.aborted) return;
      delta({ content });
      if (paceMs) await pause(paceMs);
    }
  }
  for (const [index, { name, args = {}, id = `call_${randomUUID().slice(0, 13)}` }] of calls.entries()) {
    delta({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] });
    for (const piece of chunks(typeof args === "string" ? args : JSON.stringify(args))) {
      delta({ tool_calls: [{ index, function: { arguments: piece } }] });
    }
  }
  if (end === "hang" || request.aborted) return;
  if (end === "cut") return response.write("\n", () => response.destroy());
  if (end === "error") send({ error: { message: reply.error ?? "Overloaded.", code: reply.code } });
  if (end === "error" || end === "early") return response.end();

  delta({}, end ?? (calls.length ? "tool_calls" : "stop"));
  if (reply.usage !== null && request.body.stream_options?.include_usage) {
    const { input, output, cached } = billed;
    const usage = { prompt_tokens: input, completion_tokens: output, prompt_tokens_details: { cached_tokens: cached } };
    send({ choices: [], usage });
    request.reported = true;
  }
  return response.end("data: [DONE]\n\n");
}

/** A scripted OpenAI-compatible server on loopback. It answers "OK." until it is given a script. */
export async function startModel() {
  const requests: SeenRequest[] = [];
  const violations: string[] = [];
  let script: Script = () => "OK.";

  const server = createServer(async (incoming, response) => {
    if (incoming.url !== "/v1/chat/completions") return refuse(response, { status: 404, error: "Not found." });
    if (incoming.headers.authorization !== `Bearer ${API_KEY}`) {
      return refuse(response, { status: 401, error: `Wrong key: ${incoming.headers.authorization}` });
    }
    const body = (await json(incoming).catch(() => undefined)) as Body | undefined;
    if (!body) return response.destroy();
    const fault = faultIn(body);
    if (fault) {
      violations.push(fault);
      return refuse(response, { error: fault });
    }
    const from = (role: string) => body.messages.filter((message) => message.role === role).map(textOf);
    const request: SeenRequest = {
      body,
      messages: body.messages,
      tools: body.tools?.map((tool) => tool.function.name) ?? [],
      system: from("system").join("\n"),
      prompt: from("user").join("\n").replace(STAMP, ""),
      results: from("tool"),
      last: body.messages
        .slice(-1)
        .map(textOf)
        .join("")
        .replace(body.messages.at(-1)?.role === "user" ? STAMP : /^/, ""),
      reported: false,
      aborted: false,
    };
    requests.push(request);
    response.on("close", () => {
      request.aborted = !response.writableEnded;
    });
    const scripted = (await script(request)) ?? "OK.";
    const reply = typeof scripted === "string" ? { text: scripted } : scripted;
    return reply.status ? refuse(response, reply) : answer(response, request, reply);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    /** An entry for `models:`. */
    config: {
      provider: "openai-compatible" as const,
      model: "test-model",
      baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
      apiKey: API_KEY,
      contextWindow: 128_000,
      price: { input: 3, output: 15, cachedInput: 0.3, cacheWrite: 3.75 },
    },
    requests,
    violations,
    script(next: Script) {
      script = next;
    },
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
