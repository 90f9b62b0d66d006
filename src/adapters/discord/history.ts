import { z } from "zod";
import { bareId, type Target } from "../../base/place.ts";
import { PlatformError, type Until } from "../../channels/adapter.ts";
import type { Api } from "./api.ts";
import { tolerate } from "./errors.ts";
import { isSpoken } from "./read.ts";
import { RESTJSONErrorCodes as Code, MessageType, Routes } from "./sdk.ts";
import { Message } from "./wire.ts";

const PAGE = 100;
const MOST = 200;
const Page = z.array(Message);
const EPOCH = 1_420_070_400_000;
const needs = "Read Message History";

/** An id begins with its time, so this is the lowest id that is left out. */
function idAt(until: Until): bigint {
  if ("at" in until) return BigInt(Math.max(1, Math.floor(until.at) - EPOCH)) << 22n;
  if (/^\d+$/.test(until.message)) return BigInt(until.message);
  throw new PlatformError("refused", `${until.message} is not the id of a Discord message.`);
}

/** A channel's or thread's own messages since a time, newest first, a page at a time. */
export async function* pagesOf(api: Api, channelId: string, since: number, until?: Until): AsyncGenerator<Message[]> {
  const query = new URLSearchParams({ limit: `${PAGE}` });
  if (until) query.set("before", `${idAt(until)}`);
  while (true) {
    const page = await api.read(Page, "GET", Routes.channelMessages(channelId), { query, needs });
    yield page.filter(({ timestamp }) => timestamp >= since);
    const oldest = page.at(-1);
    if (page.length < PAGE || !oldest || oldest.timestamp < since) return;
    query.set("before", oldest.id);
  }
}

/** Oldest first. It returns more than `MOST` messages only when some will have to be left out. */
async function newest(api: Api, channelId: string, since: number, until?: Until): Promise<Message[]> {
  const messages: Message[] = [];
  for await (const page of pagesOf(api, channelId, since, until)) if (messages.push(...page) > MOST) break;
  return messages.reverse();
}

export interface History {
  /** Oldest first. */
  messages: Message[];
  /** The one that follows those that were left out. */
  afterGap?: Message;
}

function bounded(root: Message | undefined, read: Message[]): History {
  const roots = root && isSpoken(root) ? [root] : [];
  const rest = read.filter((message) => isSpoken(message) && message.id !== root?.id);
  const kept = rest.slice(roots.length - MOST);
  // Reading stops at a page's end, so a last page that is not full is the start of the history.
  const unread = read.length > MOST && read.length % PAGE === 0;
  return { messages: [...roots, ...kept], afterGap: unread || kept.length < rest.length ? kept[0] : undefined };
}

/** A thread's root lives in the parent channel, except in a forum, and may have no thread yet. */
export async function fetchHistory(
  api: Api,
  { channel, thread }: Target,
  since: number,
  until?: Until,
): Promise<History> {
  const parent = bareId(channel);
  if (!thread || thread === parent) return bounded(undefined, await newest(api, parent, since, until));
  const replies = (await newest(api, thread, since, until).catch(tolerate(Code.UnknownChannel))) ?? [];
  const pointer = replies.find(({ type }) => type === MessageType.ThreadStarterMessage);
  const root =
    replies.find(({ id }) => id === thread) ??
    Message.safeParse(pointer?.referenced_message).data ??
    (await fetchMessage(api, parent, thread)) ??
    (replies.length > MOST ? await fetchMessage(api, thread, thread) : undefined);
  const within = root && root.timestamp >= since && (!until || BigInt(root.id) < idAt(until));
  return bounded(within ? root : undefined, replies);
}

/** Undefined if it is not there. */
const fetchMessage = (api: Api, channelId: string, id: string): Promise<Message | undefined> =>
  api
    .read(Message, "GET", Routes.channelMessage(channelId, id), { needs })
    .catch(tolerate(Code.UnknownMessage, Code.CannotExecuteActionOnThisChannelType));
