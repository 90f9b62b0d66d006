import { createHash } from "node:crypto";
import type { View } from "../../channels/adapter.ts";
import { controlRows } from "./controls.ts";
import { codeBlock, footnote, toDiscord } from "./markdown.ts";
import { ComponentType, MessageFlags } from "./sdk.ts";

export const NO_PINGS = { parse: [] };

/** A post's key as a component id: a number that nobody sees and that, unlike a nonce, comes back in history. */
export const markOf = (key: string): number =>
  2 ** 30 + (createHash("sha256").update(key).digest().readUInt32BE() >>> 2);

/**
 * A message of components. Text, code and footer are each parsed alone, so none can spill into the next, and together
 * they may hold 4,000 characters, twice as many as plain content.
 */
export function render({ text, code, footer, card, live }: View, mark?: number) {
  const parts = [
    toDiscord(text),
    code?.text && codeBlock(code.text, code.language),
    footer?.trim() ? footnote(footer) : live && footnote("…"),
  ].filter((part): part is string => typeof part === "string" && part.trim() !== "");
  const texts = (parts.length > 0 ? parts : [footnote("…")]).map((content, index) => ({
    type: ComponentType.TextDisplay,
    id: index === 0 ? mark : undefined,
    content: content.toWellFormed(),
  }));
  return {
    flags: MessageFlags.IsComponentsV2 | MessageFlags.SuppressEmbeds,
    allowed_mentions: NO_PINGS,
    components: [...texts, ...(card ? controlRows(card.request, card.controls) : [])],
  };
}
