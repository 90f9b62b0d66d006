import type { LanguageModelV3FilePart, LanguageModelV3TextPart } from "@ai-sdk/provider";
import { oneLine } from "../../base/text.ts";
import { IMAGE_BYTES } from "../../media/photo.ts";
import type { FileRef } from "../../workspace/files.ts";
import { imageTypeOf } from "../../workspace/format.ts";
import { imagesOfResult, type Message } from "../messages.ts";
import type { ModelCallContext } from "./model.ts";

// The tightest limits among the providers, less the third that base64 adds.
const TOTAL_BYTES = 14_000_000;
const TOTAL_IMAGES = 20;

export const imageKey = ({ path, bytes }: FileRef): string => `${bytes} ${path}`;

function imagesOf(message: Message): FileRef[] {
  if (message.role === "assistant") return [];
  const files = message.role === "user" ? (message.files ?? []) : message.results.flatMap(imagesOfResult);
  return files.filter((file) => file.mediaType.startsWith("image/"));
}

/**
 * The newest images that fit one request, and the index of the last message that pushed older ones out. Half are dropped
 * at a time, since each cut changes the history and so costs the provider's cache.
 */
function imagesToShow(messages: readonly Message[]): { shown: Set<FileRef>; cutAt: number } {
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

interface ImageAccess {
  sees: boolean;
  /** The keys of the images that the provider has refused. */
  refused: ReadonlySet<string>;
  readFile: ModelCallContext["readFile"];
}

/** Decides which of a request's images are sent, and explains the others to the model and to people. */
export class RequestImages {
  /** By message. */
  readonly sent: FileRef[][] = [];
  readonly notices: string[] = [];
  readonly cutAt: number;
  readonly #shown: Set<FileRef>;
  readonly #lastTurn: number;

  constructor(
    messages: readonly Message[],
    private readonly access: ImageAccess,
  ) {
    ({ shown: this.#shown, cutAt: this.cutAt } = imagesToShow(messages));
    this.#lastTurn = messages.findLastIndex(({ role }) => role === "assistant");
  }

  async partsOf(message: Message, index: number): Promise<(LanguageModelV3FilePart | LanguageModelV3TextPart)[]> {
    const parts: (LanguageModelV3FilePart | LanguageModelV3TextPart)[] = [];
    const sent: FileRef[] = [];
    for (const file of imagesOf(message)) {
      if (message.role === "tool") parts.push({ type: "text", text: `The tool's image ${file.path}:` });
      const image = await this.#read(file);
      if (typeof image !== "string") {
        parts.push(image);
        sent.push(file);
        continue;
      }
      parts.push({ type: "text", text: `[The image ${file.path} is not shown: ${image}.]` });
      if (message.role === "user" && index > this.#lastTurn) {
        this.notices.push(`The model was not shown ${oneLine(file.name, 100)}: ${image}.`);
      }
    }
    if (sent.length) this.sent.push(sent);
    return parts;
  }

  /** The image, or why it is not sent. Its type is read from its bytes, since one mislabelled image fails a request. */
  async #read(file: FileRef): Promise<LanguageModelV3FilePart | string> {
    const { sees, refused, readFile } = this.access;
    const tooLarge = `it is larger than ${IMAGE_BYTES / 1e6} MB, so a smaller copy is needed`;
    if (!sees) return "this model cannot see it";
    if (file.bytes > IMAGE_BYTES) return tooLarge;
    if (refused.has(imageKey(file))) return "the provider refused it, so a smaller copy may be needed";
    if (!this.#shown.has(file)) return "newer images took its place";
    const data = await readFile(file).catch(() => undefined);
    if (!data) return "the file is gone";
    if (data.length > IMAGE_BYTES) return tooLarge;
    const mediaType = imageTypeOf(Buffer.from(data.subarray(0, 12)));
    if (!mediaType) return "it is not a PNG, JPEG, GIF or WebP, so a copy in one of those is needed";
    return { type: "file", mediaType, data: Buffer.from(data).toString("base64") };
  }
}
