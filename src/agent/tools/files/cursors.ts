import { formatOf, isText, readAhead } from "../../../workspace/format.ts";
import type { PathInfo } from "../../../workspace/workspace.ts";
import type { ToolContext } from "../tool.ts";
import { countLineFeeds, type OnGuess, plainText, readText, sampleOf } from "./text.ts";
import { MARGIN_CHARS, TextCursor } from "./text-cursor.ts";

/** A smaller file is simply read from its start. */
const LARGE_BYTES = 2 ** 20;
/** A line that is nearer than this is reached by reading on. */
const NEAR_LINES = 2000;
const CHARACTER_BYTES = 4;
const MARGIN_BYTES = MARGIN_CHARS * CHARACTER_BYTES;

interface Options {
  onGuess?: OnGuess;
  /** A fault in the file ends its text, and does not throw. */
  endsAtFault?: boolean;
}

/** Cursors for ascending lines of one file. In a large plain file, the lines between are counted where the file lies. */
export class Cursors {
  #cursor: TextCursor | undefined;
  /** The start of a line, from which counting goes on. */
  #known = { line: 1, byte: 0 };

  private constructor(
    private readonly path: string,
    private readonly context: Pick<ToolContext, "workspace" | "redactor" | "signal">,
    private readonly canSkip: boolean,
    private readonly options: Options,
  ) {}

  static async of({ path, bytes }: PathInfo, context: Cursors["context"], options: Options): Promise<Cursors> {
    const format = bytes > LARGE_BYTES && formatOf(await sampleOf(context.workspace, path));
    // In UTF-16 and UTF-32, a line feed's byte also occurs within other characters.
    return new Cursors(path, context, format && isText(format) && !/^utf-(16|32)/.test(format), options);
  }

  /** A cursor at this line and column. It holds until the next is asked for. */
  async at(line: number, column = 1): Promise<TextCursor> {
    const { workspace, signal } = this.context;
    if (this.canSkip && line - (this.#cursor?.line ?? 1) > NEAR_LINES) {
      await this.close();
      this.#cursor = await this.#skipTo(line);
    }
    this.#cursor ??= this.#cursorOn(readText(workspace, this.path, signal, this.options.onGuess));
    await this.#cursor.seek(line, column);
    return this.#cursor;
  }

  /** The number of line feeds, and at least the last `chars` characters. */
  async ending(chars: number): Promise<{ feeds: number; ending: string }> {
    const { workspace, signal } = this.context;
    const whole = this.canSkip ? await workspace.skipLines(this.path, 0, Number.POSITIVE_INFINITY, signal) : undefined;
    const from = Math.max(0, (whole?.byte ?? 0) - chars * CHARACTER_BYTES);
    const text = whole ? plainText(workspace.read(this.path, signal, from)) : readText(workspace, this.path, signal);
    let [feeds, ending] = [0, ""];
    for await (const piece of text) {
      feeds += countLineFeeds(piece);
      ending = (ending + piece).slice(-chars);
    }
    return { feeds: whole?.lines ?? feeds, ending };
  }

  async close(): Promise<void> {
    await this.#cursor?.close();
  }

  #cursorOn(text: AsyncGenerator<string>): TextCursor {
    const { redactor, signal } = this.context;
    async function* untilFault() {
      try {
        yield* text;
      } catch {
        signal.throwIfAborted();
      }
    }
    return new TextCursor(this.options.endsAtFault ? untilFault() : text, redactor);
  }

  /** The cursor starts a margin before the line, so that it recognises a secret which begins there. */
  async #skipTo(line: number): Promise<TextCursor> {
    const { workspace, signal } = this.context;
    const { lines, byte } = await workspace.skipLines(this.path, this.#known.byte, line - this.#known.line, signal);
    this.#known = { line: this.#known.line + lines, byte };
    const from = Math.max(0, byte - MARGIN_BYTES);
    const chunks = workspace.read(this.path, signal, from);
    const start = await readAhead(chunks, byte - from);
    async function* rest() {
      try {
        // UTF-8's continuation bytes belong to a character that began earlier.
        yield start.subarray(/^[\x80-\xbf]*/.exec(start.toString("latin1", 0, CHARACTER_BYTES - 1))?.[0].length);
        yield* chunks;
      } finally {
        await chunks.return(undefined);
      }
    }
    const cursor = this.#cursorOn(plainText(rest(), this.options.onGuess));
    cursor.line = this.#known.line - countLineFeeds(start.toString("latin1", 0, byte - from));
    return cursor;
  }
}
