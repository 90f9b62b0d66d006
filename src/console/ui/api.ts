import { ACT_AS } from "../protocol.ts";

const TIMEOUT_MS = 30_000;

export type Query = Record<string, string | number | undefined>;

/** `status` is 0 if the bot did not answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

let identity: string | undefined;

/** Which of the local chat's identities later requests come from. */
export function actAs(user: string): void {
  identity = user;
}

/** Empty values are left out. */
export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

async function request<T>(path: string, init: RequestInit = {}): Promise<T> {
  const headers = { "content-type": "application/json", ...(identity && { [ACT_AS]: identity }) };
  const response = await fetch(path, { ...init, headers, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
    throw new ApiError(0, "The bot did not answer. Check that it is running.");
  });
  const body = response.status === 204 ? {} : await response.json().catch(() => undefined);
  if (response.ok && body) return body;
  throw new ApiError(
    response.status,
    body?.detail ?? `The bot's answer could not be read (status ${response.status}).`,
  );
}

export const get = <T>(path: string, query: Query = {}) => request<T>(withQuery(path, query));

export const post = <T>(path: string, body: object = {}) =>
  request<T>(path, { method: "POST", body: JSON.stringify(body) });

export interface Page {
  next?: string;
  incomplete?: boolean;
}

/** Joins the pages of a list, up to `most` items. Any page may be short, so it reads at most `pages`. */
export async function getList<Key extends string, List extends Page & Record<Key, unknown[]>>(
  path: string,
  key: Key,
  query: Query = {},
  { most = Number.POSITIVE_INFINITY, pages = 50 } = {},
): Promise<List> {
  const read = (had: number, cursor?: string) =>
    get<List>(path, { ...query, limit: Math.min(200, most - had), cursor });
  let list = await read(0);
  for (let page = 1; list.next && list[key].length < most && page < pages; page++) {
    const more = await read(list[key].length, list.next);
    list = {
      ...list,
      [key]: [...list[key], ...more[key]],
      next: more.next,
      incomplete: list.incomplete || more.incomplete,
    };
  }
  return list;
}
