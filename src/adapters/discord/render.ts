import { createHash } from "node:crypto";
import type { View } from "../../channels/adapter.ts";
import { controlRows } from "./controls.ts";
import { codeBlock, footnote, maySpill, toDiscord } from "./markdown.ts";
import { ComponentType, MessageFlags } from "./sdk.ts";

export const NO_PINGS = { parse: [] };
const PLAIN = { chars: 2000, rows: 5 };

/** A post's key as a component id: a number that nobody sees and that, unlike a nonce, comes back in history. */
export const markOf = (key: string): number =>
  2 ** 30 + (createHash("sha256").update(key).digest().readUInt32BE() >>> 2);

function partsOf({ text, code, footer, live }: View): string[] {
  const parts = [
    toDiscord(text),
    code?.text && codeBlock(code.text, code.language),
    footer?.trim() ? footnote(footer) : live && footnote("…"),
  ].filter((part): part is string => typeof part === "string" && part.trim() !== "");
  return (parts.length > 0 ? parts : [footnote("…")]).map((part) => part.toWellFormed());
}

const rowsOf = ({ card }: View) => (card ? controlRows(card.request, card.controls) : []);

/**
 * A message of components. Text, code and footer are each parsed alone, so none can spill into the next, and together
 * they may hold 4,000 characters, twice as many as plain content.
 */
export function render(view: View, mark?: number) {
  const texts = partsOf(view).map((content, index) => ({
    type: ComponentType.TextDisplay,
    id: index === 0 ? mark : undefined,
    content,
  }));
  return {
    flags: MessageFlags.IsComponentsV2 | MessageFlags.SuppressEmbeds,
    allowed_mentions: NO_PINGS,
    components: [...texts, ...rowsOf(view)],
  };
}

/**
 * A push notification shows only plain content, so a card is posted as that where it safely can be. Its first row of
 * controls carries the mark. Other posts have no row to carry one, and stay messages of components.
 */
export function renderPost(view: View, mark: number) {
  const [first, ...rows] = rowsOf(view);
  const content = first && partsOf(view).join("\n");
  if (!content || content.length > PLAIN.chars || rows.length >= PLAIN.rows || maySpill(view.text)) {
    return render(view, mark);
  }
  const components = [{ ...first, id: mark }, ...rows];
  return { flags: MessageFlags.SuppressEmbeds, allowed_mentions: NO_PINGS, content, components };
}

/** An edit turns a plain message into one of components, which Discord allows only if its content is cleared. */
export const renderEdit = (view: View, mark: number | undefined) => ({ ...render(view, mark), content: null });
