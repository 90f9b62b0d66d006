import { bareId, type Target } from "../../base/place.ts";
import type { LinkedThread } from "../../channels/adapter.ts";
import { type ChannelCache, channelIdOf } from "./channel-cache.ts";
import type { Connection } from "./connection.ts";
import { tolerate } from "./errors.ts";
import { RESTJSONErrorCodes as Code } from "./sdk.ts";

const LINK = /^\/channels\/(?:\d+|@me)\/(\d+)(?:\/(\d+))?\/?$/;

export function linkTo(connection: Connection, channelCache: ChannelCache, target: Target, message?: string): string {
  const parent = bareId(target.channel);
  const server = channelCache.known(parent)?.guild ?? "@me";
  // A thread's root lives in the parent channel, except in a forum.
  const isRoot = message !== undefined && message === target.thread && !connection.channel(parent)?.isThreadOnly();
  const path = [server, isRoot ? parent : channelIdOf(target), ...(message ? [message] : [])];
  return `https://discord.com/channels/${path.join("/")}`;
}

/** Discord finds a thread by its id alone. So its channel and server are those that Discord names, never the link's. */
export async function threadAt(channelCache: ChannelCache, link: string): Promise<LinkedThread | undefined> {
  const [, id, message] = URL.parse(link)?.pathname.match(LINK) ?? [];
  if (!id) return undefined;
  const holder = await channelCache.get(id);
  const grown =
    holder.thread || !message ? undefined : await channelCache.get(message).catch(tolerate(Code.UnknownChannel));
  const { channel, thread = grown ? undefined : message, private: hidden } = grown ?? holder;
  return thread === undefined ? undefined : { channel, thread, private: hidden };
}
