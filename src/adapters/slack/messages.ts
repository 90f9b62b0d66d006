import { z } from "zod";
import { bareId, type Target } from "../../base/place.ts";
import type { ChatMessage } from "../../channels/adapter.ts";
import { type Identity, isDirect, slackId } from "./api.ts";
import { SlackFile } from "./files.ts";

const text = z.string().nullish();

export const SlackMessage = z.object({
  ts: z.string(),
  thread_ts: text,
  subtype: text,
  user: text,
  bot_id: text,
  app_id: text,
  reply_count: z.number().nullish().catch(undefined),
  username: text,
  bot_profile: z.object({ name: text, app_id: text }).nullish(),
  edited: z.object({ user: text, ts: z.string() }).nullish().catch(undefined),
  text,
  blocks: z.unknown().optional(),
  attachments: z.array(z.record(z.string(), z.unknown())).nullish(),
  files: z.array(SlackFile).nullish(),
  /** Of a huddle. */
  room: z.object({ name: text, created_by: text }).nullish().catch(undefined),
  metadata: z.object({ event_payload: z.object({ key: z.unknown().optional() }).nullish() }).nullish(),
});
export type SlackMessage = z.infer<typeof SlackMessage>;

/** Subtypes that no person wrote, even where they name one. */
const AUTOMATIC = ["bot_message", "huddle_thread"];
/** The other subtypes are edits, deletions, joins and the like. */
const SPOKEN = ["file_share", "thread_broadcast", "me_message", ...AUTOMATIC];
/** Slack's own notices come from these users, with nothing else to mark them. */
export const SYSTEM_USERS = ["USLACKBOT", "USLACK"];

export const isSpoken = (message: SlackMessage): boolean => !message.subtype || SPOKEN.includes(message.subtype);

export const isSelf = (message: SlackMessage, self: Identity): boolean =>
  message.user === self.user_id || message.bot_id === self.bot_id;

/** A message that an app posts with a person's token also has a `bot_id`. It counts as the app's, and starts no run. */
export function authorOf(message: SlackMessage, self: Identity): ChatMessage["author"] {
  const { user, bot_id, subtype } = message;
  const name = message.username ?? message.bot_profile?.name ?? undefined;
  if (isSelf(message, self)) return { id: slackId(self.user_id), name: name ?? self.user, kind: "self" };
  if (user && SYSTEM_USERS.includes(user)) return { id: slackId(user), name: name ?? "Slack", kind: "bot" };
  if (user && !bot_id && !AUTOMATIC.includes(subtype ?? "")) return { id: slackId(user), kind: "person" };
  return { id: slackId(user ?? bot_id ?? "unknown"), name, kind: "bot" };
}

/** The top level of a DM is one conversation, whose thread id is the channel's. `channel` is a bare id. */
export function threadOf({ ts, thread_ts }: SlackMessage, channel: string): string {
  const root = thread_ts ?? ts;
  return isDirect(channel) && root === ts ? channel : root;
}

/** The `thread_ts` with which Slack is asked about a target. */
export const threadTsOf = ({ channel, thread }: Target): string | undefined =>
  thread === bareId(channel) ? undefined : thread;
