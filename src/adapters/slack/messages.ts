import { z } from "zod";
import type { ChatMessage } from "../../channels/adapter.ts";
import { type Identity, slackId } from "./api.ts";
import { attachmentOf, SlackFile } from "./files.ts";
import { flatten } from "./flatten.ts";
import type { People } from "./people.ts";
import { mentionsIn, readable } from "./text.ts";

const text = z.string().nullish();

export const SlackMessage = z.object({
  ts: z.string(),
  thread_ts: text,
  subtype: text,
  user: text,
  bot_id: text,
  username: text,
  bot_profile: z.object({ name: text }).nullish(),
  text,
  blocks: z.unknown().optional(),
  attachments: z.array(z.record(z.string(), z.unknown())).nullish(),
  files: z.array(SlackFile).nullish(),
  metadata: z.object({ event_payload: z.object({ key: z.unknown().optional() }).nullish() }).nullish(),
});
export type SlackMessage = z.infer<typeof SlackMessage>;

/** The other subtypes are edits, deletions, joins and the like. */
const SPOKEN = ["file_share", "thread_broadcast", "me_message", "bot_message"];

export const isSelf = (message: SlackMessage, self: Identity): boolean =>
  message.user === self.user_id || message.bot_id === self.bot_id;

export const isDirect = (channel: string): boolean => channel.startsWith("D");

function authorOf(message: SlackMessage, self: Identity): ChatMessage["author"] {
  const name = message.username ?? message.bot_profile?.name ?? undefined;
  if (isSelf(message, self)) return { id: slackId(self.user_id), name: name ?? self.user, kind: "self" };
  if (message.user && message.user !== "USLACKBOT" && !message.bot_id && message.subtype !== "bot_message")
    return { id: slackId(message.user), kind: "person" };
  return { id: slackId(message.user ?? message.bot_id ?? "unknown"), name, kind: "bot" };
}

/** A person's blocks only repeat their text, while an app's text is often just a summary of its blocks. */
function bodyOf(message: SlackMessage, kind: ChatMessage["author"]["kind"]): string {
  const text = message.text ?? "";
  if (kind === "person") return text;
  const blocks = flatten(message.blocks);
  return blocks && (kind === "self" || blocks.includes(text)) ? blocks : flatten([text, blocks]);
}

/** A link's preview was written by nobody here; a forwarded message was put there on purpose. */
const isPreview = (attachment: Record<string, unknown>) =>
  Boolean(attachment.from_url || attachment.original_url) && !attachment.is_msg_unfurl && !attachment.is_share;

export const isSpoken = (message: SlackMessage): boolean => !message.subtype || SPOKEN.includes(message.subtype);

/** `channel` is a bare id. */
export async function chatMessage(
  message: SlackMessage,
  channel: string,
  self: Identity,
  people: People,
): Promise<ChatMessage> {
  const author = authorOf(message, self);
  const body = bodyOf(message, author.kind);
  const mention = `<@${self.user_id}(?:\\|[^<>]*)?>`;
  const markup = flatten([
    body.replace(new RegExp(`^\\s*${mention}[:,]?|${mention} ?`, "g"), ""),
    message.attachments?.filter((attachment) => !isPreview(attachment)),
  ]);
  return {
    channel: slackId(channel),
    thread: message.thread_ts ?? message.ts,
    id: message.ts,
    at: Math.floor(Number(message.ts) * 1000),
    author,
    text: readable(markup, await people.names(mentionsIn(markup))).trim(),
    files: (message.files ?? []).flatMap(attachmentOf),
    mentioned: mentionsIn(body).includes(self.user_id),
    direct: isDirect(channel),
  };
}
