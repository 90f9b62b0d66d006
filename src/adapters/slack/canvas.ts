import { messageOf } from "../../base/errors.ts";
import { PlatformError } from "../../channels/adapter.ts";
import { TRANSFER_MS } from "./files.ts";

/** A canvas has a tag of its own for links, puts a paragraph in each cell, and ticks an item with a class. */
const ordinaryHtml = (canvas: string): string =>
  canvas
    .replace(/<(\/?)lnk\b/g, "<$1a")
    .replace(/(<td\b[^<>]*>)\s*<p\b[^<>]*>/g, "$1")
    .replace(/<\/p>\s*(?=<\/td>)/g, "")
    .replace(/<li\b[^<>]*\bclass=["']checked["'][^<>]*>/g, "$&[x] ");

/** Slack serves a canvas as HTML. This is its text, with headings, lists, tables and links. */
export async function canvasText(html: string, url: string): Promise<string> {
  const { readableText } = await import("../../agent/tools/web/readable.ts");
  const body = Buffer.from(ordinaryHtml(html));
  const page = { url, status: 200, contentType: "text/html; charset=utf-8", body, cut: false };
  try {
    return await readableText(page, AbortSignal.timeout(TRANSFER_MS), { whole: true });
  } catch (error) {
    throw new PlatformError("refused", `The canvas could not be turned into text: ${messageOf(error)}`);
  }
}
