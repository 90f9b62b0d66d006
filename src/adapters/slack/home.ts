import type { App, types } from "@slack/bolt";
import { z } from "zod";
import type { Home, Listener, ListItem } from "../../channels/adapter.ts";
import { type Api, slackId } from "./api.ts";
import { plainText } from "./text.ts";

const HEADER_LENGTH = 150;
const NOTE_LENGTH = 300;

const HomeOpened = z.object({ user: z.string(), channel: z.string(), tab: z.literal("home") });

/** Rich text is never parsed, so a card's words show as they are. */
function itemOf({ title, detail, where, link }: ListItem): types.RichTextSection {
  const text = (words: string) => ({ type: "text" as const, text: words.toWellFormed() });
  const place = where ? [text(" in "), link ? { ...text(where), type: "link" as const, url: link } : text(where)] : [];
  return {
    type: "rich_text_section",
    elements: [{ ...text(title), style: { bold: true } }, text(` · ${detail}`), ...place],
  };
}

const noteOf = (text: string): types.KnownBlock => ({ type: "context", elements: [plainText(text, NOTE_LENGTH)] });

function blocksOf({ sections, notes }: Home): types.KnownBlock[] {
  const blocks: types.KnownBlock[] = [];
  for (const { title, items, note } of sections) {
    blocks.push({ type: "header", text: plainText(title, HEADER_LENGTH) });
    if (items.length)
      blocks.push({
        type: "rich_text",
        elements: [{ type: "rich_text_list", style: "bullet", elements: items.map(itemOf) }],
      });
    if (note) blocks.push(noteOf(note));
  }
  return [...blocks, { type: "divider" }, ...notes.map(noteOf)];
}

/** Draws a person's Home tab each time that they open it. */
export function listenToHome(app: App, listener: Listener, api: Api): void {
  const drawing = new Set<string>();
  app.event("app_home_opened", async ({ body }) => {
    const { user, channel } = HomeOpened.safeParse(body.event).data ?? {};
    if (!user || !channel || !listener.home || drawing.has(user)) return;
    drawing.add(user);
    try {
      const home = await listener.home(slackId(user), slackId(channel));
      await api.send("views.publish", { user_id: user, view: { type: "home", blocks: blocksOf(home) } });
    } finally {
      drawing.delete(user);
    }
  });
}
