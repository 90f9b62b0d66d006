import { setImmediate as yieldToLoop } from "node:timers/promises";
import { messageOf } from "../../base/errors.ts";
import type { Redactor } from "../../base/redact.ts";
import { head, oneLine, plural, tail } from "../../base/text.ts";
import { megabytes, type Workspace } from "./workspace.ts";

const PIECE_CHARS = 128 * 1024;

/** Where a session's long results, and the copies of what it viewed or sent, stay until retention removes them. */
export const outputFolder = (session: string): string => `tool-output/${session}`;

interface Keeping {
  workspace: Workspace;
  session: string;
  call: string;
  outputChars: number;
  maxBytes: number;
  redactor: Redactor;
}

async function redactInPieces(output: string, redactor: Redactor): Promise<string[]> {
  if (output.length <= PIECE_CHARS) return [redactor.text(output.toWellFormed())];
  const stream = redactor.stream();
  const pieces: string[] = [];
  for (let at = 0; at < output.length; ) {
    const piece = head(output.slice(at, at + PIECE_CHARS + 1), PIECE_CHARS);
    pieces.push(stream.push(piece.toWellFormed()));
    at += piece.length;
    await yieldToLoop();
  }
  return [...pieces, stream.flush()];
}

async function save(pieces: string[], { workspace, session, call, maxBytes }: Keeping): Promise<string> {
  let room = maxBytes;
  async function* bytes() {
    for (const piece of pieces) {
      const chunk = Buffer.from(piece);
      yield chunk.subarray(0, room);
      room -= chunk.length;
      if (room < 0) return;
    }
  }
  try {
    const options = { mediaType: "text/plain", maxBytes };
    const { path } = await workspace.save(outputFolder(session), `${call}.txt`, bytes(), options);
    return `${room < 0 ? `The first ${megabytes(maxBytes)} are` : "The whole is"} in ${path}; use read_file or grep.`;
  } catch (error) {
    return `The whole could not be saved: ${oneLine(messageOf(error), 120)}`;
  }
}

/** What the model gets of a tool's output. Redaction comes first, since a secret cut in two would no longer match. */
export async function keepOutput(output: string, keeping: Keeping): Promise<string> {
  const { outputChars, redactor } = keeping;
  const pieces = await redactInPieces(output, redactor);
  const length = pieces.reduce((total, piece) => total + piece.length, 0);
  if (length <= outputChars) return pieces.join("");
  const notice = `\n[Clipped from ${plural(length, "character")}. ${await save(pieces, keeping)}]\n`;
  // A command's verdict is usually at the end, so both ends are kept.
  const half = Math.max(0, Math.floor((outputChars - notice.length) / 2));
  const start = pieces.reduce((text, piece) => (text.length > half ? text : text + piece), "");
  const end = pieces.reduceRight((text, piece) => (text.length > half ? text : piece + text), "");
  return head(start, half) + notice + tail(end, half);
}
