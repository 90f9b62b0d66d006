import { bareId, type Place, type Target } from "../../base/place.ts";

/** Where the messages of a thread go when it cannot be used: to its channel, as replies to its first message. */
export const channelOf = ({ channel, thread }: Place): Target => ({ channel, replyTo: thread });

/** False for a conversation without threads, which is its own channel and so has nothing to fall back to. */
export const hasChannel = ({ channel, thread }: Place): boolean => thread !== bareId(channel);
