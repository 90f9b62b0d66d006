import { z } from "zod";
import type { ChatMessage } from "../../channels/adapter.ts";
import { SlackFile } from "./files.ts";
import { flatten } from "./flatten.ts";
import { SlackMessage } from "./messages.ts";
import { entities } from "./text.ts";

type Content = Pick<SlackMessage, "text" | "blocks" | "attachments" | "files">;
type SlackAttachment = NonNullable<SlackMessage["attachments"]>[number];

const text = z.string().nullish().catch(undefined);
const Forward = z.object({
  author_name: text,
  author_id: text,
  channel_id: text,
  text,
  blocks: z.unknown().optional(),
  message_blocks: z.array(z.object({ message: z.object({ blocks: z.unknown() }) })).catch([]),
  attachments: SlackMessage.shape.attachments.catch(undefined),
});
const Files = z.array(SlackFile).catch([]);
const Typed = z.object({ type: z.literal("rich_text") });

const isForward = (attachment: SlackAttachment) => Boolean(attachment.is_msg_unfurl || attachment.is_share);

/** The attachments that are read. Link previews are left out, since nobody in the thread chose their text. */
const shownWith = ({ attachments }: Content) =>
  (attachments ?? []).filter((each) => isForward(each) || !(each.from_url || each.original_url));

/** A person's `text`, plus blocks such as a pasted table. Their rich text blocks only repeat the `text`. */
function typedAndPasted({ text, blocks }: Content): string {
  if (!text) return flatten(blocks);
  const pasted = [blocks].flat().filter((block) => !Typed.safeParse(block).success);
  return flatten([text, pasted.map(flatten).filter((words) => !text.includes(words))]);
}

/** A message's own words, as markup. An app's `text` is often just a summary of its blocks. */
export function bodyOf(message: SlackMessage, kind: ChatMessage["author"]["kind"]): string {
  if (message.subtype === "huddle_thread") {
    const { name, created_by } = message.room ?? {};
    return `[A huddle${name ? `, "${entities(name)}"` : ""}${created_by ? `, started by <@${created_by}>` : ""}]`;
  }
  if (kind === "person") return typedAndPasted(message);
  const text = message.text ?? "";
  const blocks = flatten(message.blocks);
  return blocks && (kind === "self" || blocks.includes(text)) ? blocks : flatten([text, blocks]);
}

function forwardOf(attachment: SlackAttachment): string {
  const { author_name, author_id, channel_id, text, blocks, message_blocks, attachments } = Forward.parse(attachment);
  const author = entities(author_name) || (author_id && `<@${author_id}>`);
  return flatten([
    `[Forwarded${author ? ` from ${author}` : ""}${channel_id?.startsWith("C") ? ` in <#${channel_id}>` : ""}]`,
    typedAndPasted({ text, blocks: blocks ?? message_blocks.flatMap(({ message }) => message.blocks) }),
    attachedTo({ attachments }),
  ]);
}

/** What stands below a message's own words, as markup: forwards, pasted tables and an app's attachments. */
export const attachedTo = (message: Content): string =>
  flatten(shownWith(message).map((attachment) => (isForward(attachment) ? forwardOf(attachment) : attachment)));

/** A message's files and those of what it forwards, each once. */
export function filesOf(message: Content): SlackFile[] {
  const forwarded = shownWith(message).flatMap(({ files, attachments }) =>
    filesOf({ files: Files.parse(files ?? []), attachments: Forward.shape.attachments.parse(attachments) }),
  );
  return [...new Map([...(message.files ?? []), ...forwarded].map((file) => [file.id, file])).values()];
}
