import { expect } from "vitest";
import { z } from "zod";
import type { User } from "./platform.ts";
import { signedInAs } from "./signed-in.ts";
import { story } from "./story.ts";
import { until } from "./thread.ts";

export const CI = "ci-token-0123456789";
const OTHER = "other-token-0123456789";

/** `ci` has the first two channels, and `other` the first. */
export const apiConfig = ({ channels }: { channels: string[] }) => ({
  tokens: {
    ci: { token: CI, channels: channels.slice(0, 2) },
    other: { token: OTHER, channels: channels.slice(0, 1) },
  },
});

type Send = (path: string, init: RequestInit) => Response | Promise<Response>;

/** The operations that have answered with success, by their ids. */
export const answered = new Set<string>();

/** Calls /v1. The test fails unless the server's own OpenAPI document describes the answer. */
function clientOf(send: Send, own: Record<string, string>) {
  let document = null;
  const schemaOf = (schema: object) =>
    z.fromJSONSchema(
      JSON.parse(
        JSON.stringify({ ...schema, $defs: document.components.schemas }).replaceAll(
          "#/components/schemas/",
          "#/$defs/",
        ),
      ),
    );
  const open = (method: string, path: string, body?: unknown, headers = {}) =>
    send(`/v1${path}`, {
      method,
      headers: { connection: "close", "content-type": "application/json", ...own, ...headers },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });

  async function call(method: string, path: string, body?: unknown, headers = {}) {
    document ??= await (await open("GET", "/openapi.json")).json();
    const response = await open(method, path, body, headers);
    const { status } = response;
    const [type] = response.headers.get("content-type")?.split(";") ?? [];
    const text = await response.text();
    const fits = (template: string) => new RegExp(`^${template.replace("{id}", "[^/?]+")}(\\?|$)`).test(`/v1${path}`);
    const [operation] = Object.keys(document.paths).flatMap((each) =>
      fits(each) ? (document.paths[each][method.toLowerCase()] ?? []) : [],
    );
    const problem = { content: { "application/problem+json": { schema: { $ref: "#/components/schemas/Problem" } } } };
    const described = status >= 400 ? (operation?.responses.default ?? problem) : operation.responses[status];
    expect(Object.keys(described.content ?? {})).toEqual(type ? expect.arrayContaining([type]) : []);
    const parsed = type?.endsWith("json") ? JSON.parse(text) : text;
    if (type) schemaOf(described.content[type].schema).parse(parsed);
    if (status < 400) answered.add(operation.operationId);
    return { status, body: parsed, headers: response.headers };
  }

  const get = async (path: string) => {
    const { status, body } = await call("GET", path);
    expect(status, JSON.stringify(body)).toBe(200);
    return body;
  };
  return {
    open,
    call,
    get,
    post: (path: string, body?: unknown, headers = {}) => call("POST", path, body, headers),
    /** Waits until the run has this status. */
    reaches: (id: string, status: string) =>
      until(async () => {
        const run = await get(`/runs/${id}`);
        return run.status === status && run;
      }),
    /** The items of all pages. `path` has a query. */
    async all(path: string, key: string) {
      const items = [];
      for (let cursor = ""; cursor !== undefined; ) {
        const page = await get(`${path}&cursor=${cursor}`);
        items.push(...page[key]);
        cursor = page.next;
      }
      return items;
    },
  };
}

export const tokenClient = (url: string, token = CI) =>
  clientOf((path, init) => fetch(url + path, init), { authorization: `Bearer ${token}` });

/** A story whose bot has the tokens of `apiConfig`. */
export async function withApi(...[platform, options = {}]: Parameters<typeof story>) {
  const world = await story(platform, { ...options, start: false });
  const { bot, chat } = world;
  bot.configure({ runbooks: "./runbooks", api: apiConfig(chat) });
  if (options.start !== false) await bot.start();
  return {
    ...world,
    ci: tokenClient(bot.url),
    other: tokenClient(bot.url, OTHER),
    as: (user: User) => clientOf(signedInAs(bot.app, chat.users[user]).request, {}),
  };
}

/** The events of an SSE text. */
export const eventsIn = (text: string) =>
  Array.from(text.matchAll(/^event: (.*)\ndata: (.*)\nid: (.*)\n\n/gm), ([, type, data, id]) => ({
    id: Number(id),
    type,
    data: JSON.parse(data),
  }));
