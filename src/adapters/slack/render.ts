import type { types } from "@slack/bolt";
import type { View } from "../../channels/adapter.ts";
import { refusedWith } from "./api.ts";
import { controlBlocks } from "./controls.ts";
import { mayOverflow } from "./layout.ts";
import { mentionsOf, notificationText } from "./notification.ts";
import { defuse, plainText } from "./text.ts";

/** A footer of 300 characters, with room for its escapes. */
const FOOTER_LENGTH = 600;
const BAD_LAYOUT = ["invalid_blocks", "invalid_blocks_format", "invalid_attachments", "block_mismatch"];

export interface Content {
  /** Only notifications and screen readers use it. */
  text: string;
  blocks: types.KnownBlock[];
}

/** Rich text is never parsed, so it shows exactly these characters and notifies nobody. */
function literal(text: string, code?: { language?: string }): types.RichTextBlock {
  const elements = [{ type: "text" as const, text: text.toWellFormed() }];
  const part = code ? { type: "rich_text_preformatted" as const, ...code } : { type: "rich_text_section" as const };
  return { type: "rich_text", elements: [{ ...part, elements }] };
}

/** With `formatted` off, the markdown is shown as it was written. */
export function render({ text, code, footer, card, notify = [] }: View, formatted = true): Content {
  const blocks: types.KnownBlock[] = [];
  const mentions = mentionsOf(notify);
  if (mentions) blocks.push({ type: "section", text: { type: "mrkdwn", text: mentions, verbatim: true } });
  if (text.trim()) blocks.push(formatted ? { type: "markdown", text: defuse(text) } : literal(text));
  if (code?.text) blocks.push(literal(code.text, formatted && code.language ? { language: code.language } : {}));
  if (card) blocks.push(...controlBlocks(card));
  // An edit without blocks would leave the old ones, buttons included.
  if (footer || blocks.length === 0)
    blocks.push({ type: "context", elements: [plainText(footer ?? "", FOOTER_LENGTH)] });
  return { text: `${mentions} ${notificationText(text, footer)}`.trimStart(), blocks };
}

/**
 * Slack turns markdown into blocks of its own, and refuses one that breaks a rule, such as a table of 21 columns.
 * Splitting would not help, so that text is sent unformatted. If size may be the cause, the caller splits it instead.
 */
export async function sendView<T>(view: View, send: (content: Content) => Promise<T>): Promise<T> {
  try {
    return await send(render(view));
  } catch (error) {
    if (!refusedWith(error, BAD_LAYOUT) || (!view.card && mayOverflow(view.text))) throw error;
    return send(render(view, false));
  }
}
