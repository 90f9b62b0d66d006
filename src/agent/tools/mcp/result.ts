import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, ResourceLink } from "@modelcontextprotocol/client";
import { messageOf } from "../../../base/errors.ts";
import { IMAGE_BYTES } from "../../../media/photo.ts";
import type { FileRef } from "../../../workspace/files.ts";
import { imageTypeOf } from "../../../workspace/format.ts";
import { saveOutput } from "../saved.ts";
import type { ToolContext, ToolResult } from "../tool.ts";

const MOST_IMAGES_SHOWN = 8;

function jsonOr(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Servers should repeat their structured result as text, and many wrap their text as `{ result: text }`. */
function repeatsContent({ content = [], structuredContent }: CallToolResult): boolean {
  const texts = content.flatMap((part) => (part.type === "text" ? part.text : []));
  const values = texts.map(jsonOr);
  const fields = Object.values(structuredContent ?? {});
  const forms = fields.length === 1 ? [structuredContent, ...fields] : [structuredContent];
  const given = [...texts, ...values, ...(content.length ? [texts, values, content] : [])];
  return forms.some((form) => given.some((each) => isDeepStrictEqual(each, form)));
}

function linkText({ name, uri, description }: ResourceLink, reader?: string): string {
  const closed = /^https?:/i.test(uri) ? "" : " Only this server's own tools may be able to open it.";
  return `[${name}: ${uri}${description ? ` (${description})` : ""}${reader ? ` Open it with ${reader}.` : closed}]`;
}

/** All that a server answered, as text and saved files. `reader` is the tool that opens its links. */
export async function toResult(answer: CallToolResult, context: ToolContext, reader?: string): Promise<ToolResult> {
  const images: FileRef[] = [];
  async function keep(base64: string, declared = "application/octet-stream"): Promise<string> {
    const bytes = Buffer.from(base64, "base64");
    const image = imageTypeOf(bytes);
    const mediaType = image ?? declared;
    const name = `${context.call}.${/^\w+\/(\w+)$/.exec(mediaType)?.[1] ?? "bin"}`;
    try {
      const file = await saveOutput(context, name, bytes, {
        mediaType,
        maxBytes: bytes.length,
      });
      const shown = image && bytes.length <= IMAGE_BYTES && images.length < MOST_IMAGES_SHOWN;
      if (shown) images.push(file);
      return `[${mediaType} saved as ${file.path}${image && !shown ? ", and not shown" : ""}]`;
    } catch (error) {
      // The call itself worked, and reporting it as failed would invite a second one.
      return `[${mediaType} could not be saved: ${messageOf(error)}]`;
    }
  }
  const parts: string[] = [];
  for (const part of answer.content ?? []) {
    if (part.type === "text") parts.push(part.text);
    else if (part.type === "resource_link") parts.push(linkText(part, reader));
    else if (part.type !== "resource") parts.push(await keep(part.data, part.mimeType));
    else if ("text" in part.resource) parts.push(part.resource.text);
    else parts.push(await keep(part.resource.blob, part.resource.mimeType));
  }
  if (answer.structuredContent !== undefined && !repeatsContent(answer)) {
    parts.push(JSON.stringify(answer.structuredContent));
  }
  const [image, ...moreImages] = images;
  return {
    output: parts.join("\n") || "[No output.]",
    failed: answer.isError === true,
    ...(reader && answer.content?.some(({ type }) => type === "resource_link") && { loaded: [reader] }),
    ...(image && { image }),
    ...(moreImages.length > 0 && { moreImages }),
  };
}
