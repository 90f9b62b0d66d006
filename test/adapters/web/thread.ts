import type { Control } from "../../../src/channels/adapter.ts";
import { textOf } from "./browser.ts";
import { startChat } from "./stand-in.ts";

/** Gives a way to start a chat with one thread, and to open a page on it. */
export const threadOpener =
  (open) =>
  async (options = {}, settings = {}) => {
    const chat = await startChat({ settings });
    const place = await chat.ask("Why is the API slow?");
    const view = await open(`${chat.adapter.link()}#/general/${place.thread}`, options);
    await textOf(view.thread).toContain("Why is the API slow?");
    let posts = 0;
    const post = (view) => chat.adapter.post(place, view, `k${posts++}`);
    const card = (...controls: Control[]) => post({ text: "Well?", card: { request: "r1", controls } });
    return { ...view, chat, place, post, card };
  };

export const APPROVE: Control = { type: "button", label: "Approve", action: "approve", style: "primary" };
export const paragraphs = (count: number) =>
  Array.from({ length: count }, (_, i) => `Paragraph ${i + 1}.`).join("\n\n");
