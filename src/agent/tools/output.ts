import { setImmediate as yieldToLoop } from "node:timers/promises";
import { messageOf } from "../../base/errors.ts";
import type { Redactor } from "../../base/redact.ts";
import { head, oneLine, plural, tail } from "../../base/text.ts";
import { megabytes } from "../../base/units.ts";
import type { Capture } from "../../workspace/workspace.ts";
import { type SaveContext, saveOutput } from "./saved.ts";
import type { ToolContext } from "./tool.ts";

const PIECE_CHARS = 128 * 1024;
/** What `bothEnds` keeps of each end. */
const END_CHARS = 10_000;

export type OutputContext = SaveContext & Pick<ToolContext, "call" | "redactor">;

interface OutputLimits {
  /** The model's share. */
  outputChars: number;
  /** The most that is saved. */
  maxBytes: number;
}

async function* redactInPieces(output: string | AsyncIterable<string>, redactor: Redactor): AsyncGenerator<string> {
  if (typeof output === "string" && output.length <= PIECE_CHARS) return yield redactor.text(output.toWellFormed());
  const stream = redactor.stream();
  for await (const text of typeof output === "string" ? [output] : output) {
    for (let at = 0; at < text.length; ) {
      const piece = head(text.slice(at, at + PIECE_CHARS + 1), PIECE_CHARS);
      yield stream.push(piece.toWellFormed());
      at += piece.length;
      await yieldToLoop();
    }
  }
  yield stream.flush();
}

/** Saves `first` and what `next` gives after it, and says where. */
async function save(
  first: string,
  next: () => Promise<string | undefined>,
  context: OutputContext,
  maxBytes: number,
): Promise<string> {
  let bytesLeft = maxBytes;
  async function* bytes() {
    for (let piece: string | undefined = first; piece !== undefined; piece = await next()) {
      const chunk = Buffer.from(piece);
      yield chunk.subarray(0, bytesLeft);
      bytesLeft -= chunk.length;
      if (bytesLeft < 0) return;
    }
  }
  try {
    const { path } = await saveOutput(context, `${context.call}.txt`, bytes(), { mediaType: "text/plain", maxBytes });
    return `${bytesLeft < 0 ? `The first ${megabytes(maxBytes)} are` : "The whole is"} in ${path}; use read_file or grep.`;
  } catch (error) {
    return `The whole could not be saved: ${oneLine(messageOf(error), 120)}`;
  }
}

/**
 * What the model gets of a tool's output. Only its two ends stay in memory, and the rest goes to disk as it comes.
 * Redaction comes first, since a secret cut in two would no longer match.
 */
export async function keepOutput(
  output: string | AsyncIterable<string>,
  context: OutputContext,
  { outputChars, maxBytes }: OutputLimits,
): Promise<string> {
  const pieces = redactInPieces(output, context.redactor);
  let [start, end, length] = ["", "", 0];
  async function next(): Promise<string | undefined> {
    const { done, value } = await pieces.next();
    if (done) return undefined;
    if (length <= outputChars) start += value;
    end = tail(end + value, outputChars);
    length += value.length;
    return value;
  }
  while (length <= outputChars) if ((await next()) === undefined) return start;
  const saved = await save(start, next, context, maxBytes);
  // A command's verdict is usually at the end, so that is kept even where the middle could not be saved.
  while ((await next()) !== undefined);
  const notice = `\n[Clipped from ${plural(length, "character")}. ${saved}]\n`;
  const half = Math.max(0, Math.floor((outputChars - notice.length) / 2));
  return head(start, half) + notice + tail(end, half);
}

/** For output that is not saved: keeps whole lines from both ends, redacted before they are cut. */
export const bothEnds =
  (redactor: Redactor): Capture =>
  async (output) => {
    let [first, last, length] = ["", "", 0];
    for await (const piece of redactInPieces(output, redactor)) {
      if (length <= 2 * END_CHARS) first += piece;
      last = (last + piece).slice(-END_CHARS);
      length += piece.length;
    }
    if (length <= 2 * END_CHARS) return first;
    const start = first.slice(0, first.lastIndexOf("\n", END_CHARS) + 1);
    const end = last.includes("\n") ? last.slice(last.indexOf("\n")) : "";
    return `${start}# ${length - start.length - end.length} characters left out${end}`;
  };
