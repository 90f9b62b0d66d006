import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import type { Message } from "../../../src/agent/messages.ts";
import { createModel } from "../../../src/agent/models/create.ts";
import type { Model, ModelCallContext, ModelRequest } from "../../../src/agent/models/model.ts";
import { ModelSettings } from "../../../src/agent/models/settings.ts";
import { serve } from "../../support/http.ts";
import { startModel } from "../../support/model.ts";

export const KEY = "sk-a-key-for-these-tests";
export const HELLO: Message = { role: "user", text: "Requester: hello" };
const TOOL = {
  name: "read_file",
  description: "Reads.",
  parameters: { type: "object", properties: { path: { type: "string" } } },
};

export const modelOf = (settings: object) => createModel("main", ModelSettings.parse(settings));

export const ask = (model: Model, request: Partial<ModelRequest> = {}, context: Partial<ModelCallContext> = {}) =>
  model.call(
    { system: "Be brief.", messages: [HELLO], tools: [TOOL], prefix: "p1", cacheKey: "thread", ...request },
    { signal: new AbortController().signal, onText: () => {}, readFile: async () => undefined, ...context },
  );

export const refusal = (message: string, rest = {}, status = 400) => ({
  status,
  body: { error: { message, ...rest } },
});

/** The events of a Chat Completions answer. */
export const chatEvents = (deltas: object[], usage = {}, finish_reason = "stop") => [
  ...deltas.map((delta) => ({ choices: [{ delta }] })),
  { choices: [{ delta: {}, finish_reason }], usage: { prompt_tokens: 10_000, completion_tokens: 1000, ...usage } },
];

export const said = (parts, origin = {}): Message => ({
  role: "assistant",
  parts,
  model: "main",
  prefix: "p1",
  ...origin,
});
export const result = (id: string, rest = {}) => ({
  id,
  name: "read_file",
  output: "contents",
  failed: false,
  ...rest,
});

export async function scripted(settings = {}) {
  const server = await startModel();
  onTestFinished(server.close);
  return { server, model: await modelOf({ ...server.config, ...settings }) };
}

interface Answer {
  events?: object[];
  hang?: boolean;
  status?: number;
  headers?: Record<string, string>;
  body?: unknown;
}

/** A provider that plays back `wire.answer`, in whatever format that is written. */
export async function playback(settings: object, answer: Answer, path = "") {
  const wire = { answer, bodies: [], raw: [], paths: [], headers: [], closed: 0 };
  const server = await serve(async (request, response) => {
    const raw = await text(request);
    wire.raw.push(raw);
    wire.paths.push(request.url);
    wire.headers.push(request.headers);
    if (raw.startsWith("{")) wire.bodies.push(JSON.parse(raw));
    response.on("close", () => wire.closed++);
    const { events = [], hang, status = 200, headers, body } = wire.answer;
    response.writeHead(status, headers);
    for (const event of events) response.write(`data: ${JSON.stringify(event)}\n\n`);
    if (!hang) response.end(typeof body === "string" || body instanceof Buffer ? body : JSON.stringify(body));
  });
  onTestFinished(() => server.close());
  return { wire, model: await modelOf({ baseUrl: server.url + path, apiKey: KEY, ...settings }) };
}
