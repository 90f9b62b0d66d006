import type { LanguageModelV3FilePart, LanguageModelV3TextPart } from "@ai-sdk/provider";
import type { FileRef, Message } from "../messages.ts";
import type { ModelCallContext } from "./model.ts";

// The tightest limits among the providers, less the third that base64 adds.
const IMAGE_BYTES = 3_750_000;
const TOTAL_BYTES = 14_000_000;
const TOTAL_IMAGES = 20;

const SIGNATURES: [string, RegExp][] = [
  ["image/png", /^\x89PNG/],
  ["image/jpeg", /^\xff\xd8\xff/],
  ["image/gif", /^GIF8/],
  ["image/webp", /^RIFF.{4}WEBP/s],
];

export function imagesOf(message: Message): FileRef[] {
  if (message.role === "assistant") return [];
  const files = message.role === "user" ? (message.files ?? []) : message.results.flatMap(({ image }) => image ?? []);
  return files.filter((file) => file.mediaType.startsWith("image/"));
}

/**
 * The newest images that fit one request, and the index of the last message that pushed older ones out. They go half
 * at a time, since each cut changes the history and so costs the provider's cache.
 */
export function imagesToShow(messages: readonly Message[]): { shown: Set<FileRef>; cutAt: number } {
  const shown: FileRef[] = [];
  const above = (share: number) =>
    shown.length > TOTAL_IMAGES * share || shown.reduce((sum, file) => sum + file.bytes, 0) > TOTAL_BYTES * share;
  let cutAt = 0;
  for (const [index, message] of messages.entries()) {
    shown.push(...imagesOf(message).filter((file) => file.bytes <= IMAGE_BYTES));
    if (!above(1)) continue;
    while (above(0.5)) shown.shift();
    cutAt = index;
  }
  return { shown: new Set(shown), cutAt };
}

export const withoutImage = (file: FileRef, reason: string): LanguageModelV3TextPart => ({
  type: "text",
  text: `[The image ${file.path} is not shown: ${reason}.]`,
});

/** Its type is read from its bytes, because a provider refuses the whole request over one mislabelled image. */
export async function imagePart(
  file: FileRef,
  shown: boolean,
  readFile: ModelCallContext["readFile"],
): Promise<LanguageModelV3FilePart | LanguageModelV3TextPart> {
  const tooLarge = withoutImage(file, `it is larger than ${IMAGE_BYTES / 1e6} MB`);
  if (file.bytes > IMAGE_BYTES) return tooLarge;
  if (!shown) return withoutImage(file, "newer images took its place");
  const data = await readFile(file).catch(() => undefined);
  if (!data) return withoutImage(file, "the file is gone");
  if (data.length > IMAGE_BYTES) return tooLarge;
  const start = Buffer.from(data.subarray(0, 12)).toString("latin1");
  const mediaType = SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
  if (!mediaType) return withoutImage(file, "it is not a PNG, JPEG, GIF or WebP");
  return { type: "file", mediaType, data: Buffer.from(data).toString("base64") };
}
