import { z } from "zod";
import { bareId, type Place, platformOf } from "../base/place.ts";
import { Records } from "./log.ts";
import type { Store } from "./store.ts";

const Header = z.object({
  channel: z.string(),
  thread: z.string(),
  title: z.string(),
  /** When the bot joined the thread. */
  at: z.number(),
  /** Some who read the channel may not read this thread, so nothing of it may go there. Format 1 does not say. */
  private: z.boolean().optional(),
  /** It is a direct message. */
  direct: z.boolean().optional(),
  /** The channel's name and topic when the bot joined, if the platform told them in time. */
  channelName: z.string().optional(),
  topic: z.string().optional(),
  /** The platform's own link to the thread. */
  link: z.string().optional(),
  /** How often its log has been rewritten. A copy in memory with a lower count holds erased text. */
  erasures: z.number().optional(),
});
export type Header = z.infer<typeof Header>;

/** Format 1 does not say. There, a Slack DM is known by its id, and a Discord DM by having no threads. */
export const isDirect = ({ direct, channel, thread }: Header): boolean =>
  direct || channel.startsWith("slack:D") || (platformOf(channel) === "discord" && thread === bareId(channel));

/** Only Discord has private threads, and format 1 does not say which they are. */
export const mayBePrivate = (header: Header): boolean => header.private ?? platformOf(header.channel) === "discord";

export const addressOf = ({ channel, thread }: Place) => `${channel}:${thread}`;

/** Each session's thread, by the session's id. */
export const headersIn = (store: Store) => new Records(store, "session", Header);

/** Each thread's session, by the thread's address. */
export const threadsIn = (store: Store) => new Records(store, "thread", z.object({ session: z.string() }));

/** What is known of a thread without folding its log. */
export async function headerAt(store: Store, place: Place): Promise<Header | undefined> {
  const link = await threadsIn(store).get(addressOf(place));
  return link && headersIn(store).get(link.session);
}
