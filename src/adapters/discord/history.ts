import { z } from "zod";
import { bareId, type Target } from "../../channels/adapter.ts";
import type { Api } from "./api.ts";
import { tolerate } from "./errors.ts";
import { RESTJSONErrorCodes as Code, MessageType, Routes } from "./sdk.ts";
import { Message } from "./wire.ts";

const PAGE = 100;
const MOST = 200;
const Page = z.array(Message);
const needs = "Read Message History";

/** A channel's or thread's own messages since a time, newest first, a page at a time. */
export async function* pagesOf(api: Api, room: string, since: number): AsyncGenerator<Message[]> {
  const query = new URLSearchParams({ limit: `${PAGE}` });
  while (true) {
    const page = await api.read(Page, "GET", Routes.channelMessages(room), { query, needs });
    yield page.filter(({ timestamp }) => timestamp >= since);
    const oldest = page.at(-1);
    if (page.length < PAGE || !oldest || oldest.timestamp < since) return;
    query.set("before", oldest.id);
  }
}

async function newest(api: Api, room: string, since: number): Promise<Message[]> {
  const messages: Message[] = [];
  for await (const page of pagesOf(api, room, since)) if (messages.push(...page) >= MOST) break;
  return messages.reverse();
}

/** Oldest first. A thread's root lives in the parent channel, except in a forum, and may have no thread yet. */
export async function fetchHistory(api: Api, { channel, thread }: Target, since: number): Promise<Message[]> {
  const parent = bareId(channel);
  if (!thread || thread === parent) return newest(api, parent, since);
  const replies = (await newest(api, thread, since).catch(tolerate(Code.UnknownChannel))) ?? [];
  if (replies[0]?.id === thread) return replies;
  const pointer = replies.find(({ type }) => type === MessageType.ThreadStarterMessage);
  const root =
    Message.safeParse(pointer?.referenced_message).data ??
    (await fetchRoot(api, parent, thread)) ??
    (replies.length >= MOST ? await fetchRoot(api, thread, thread) : undefined);
  return root && root.timestamp >= since ? [root, ...replies.slice(1 - MOST)] : replies;
}

const fetchRoot = (api: Api, room: string, id: string): Promise<Message | undefined> =>
  api
    .read(Message, "GET", Routes.channelMessage(room, id), { needs })
    .catch(tolerate(Code.UnknownMessage, Code.CannotExecuteActionOnThisChannelType));
