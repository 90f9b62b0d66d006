import { MARK, type Redactor } from "../../../base/redact.ts";

/** How much text is kept on each side of the cursor. It is more than the longest private key that is redacted. */
export const MARGIN_CHARS = 32_768;

/**
 * Moves forward through a text of any size, and gives excerpts of it. It holds enough of the text around an excerpt to
 * recognise a secret that begins before the excerpt or ends after it. Text that is only skipped is never scanned.
 */
export class TextCursor {
  /** The line that the cursor is in, from 1. */
  line = 1;
  #held = "";
  /** An index into `#held`. */
  #at = 0;
  /** The secrets near the cursor, as indexes into `#held`. They are known up to `until`. */
  #scanned: { spans: [number, number][]; until: number } | undefined;

  constructor(
    private readonly pieces: AsyncGenerator<string>,
    private readonly redactor: Redactor,
  ) {}

  /** Whether the cursor is at the start of its line. */
  get startsLine(): boolean {
    return this.#at === 0 || this.#held[this.#at - 1] === "\n";
  }

  /** Goes to a line and a column in it, or to the end of that line or of the text if they are shorter. */
  async seek(line: number, column = 1): Promise<void> {
    while (this.line < line) {
      const feed = this.#held.indexOf("\n", this.#at);
      this.#at = feed < 0 ? this.#held.length : feed + 1;
      if (feed >= 0) this.line++;
      else if (!(await this.#readMore())) return;
    }
    for (let left = column - 1; left > 0; ) {
      const feed = this.#held.indexOf("\n", this.#at);
      const skipped = Math.min(left, (feed < 0 ? this.#held.length : feed) - this.#at);
      this.#at += skipped;
      left -= skipped;
      if (feed >= 0 || !(await this.#readMore())) return;
    }
  }

  /** The next `length` characters, not redacted. They are for choosing where to cut; `redacted` gives what to show. */
  async peek(length: number): Promise<string> {
    while (this.#held.length < this.#at + length + MARGIN_CHARS && (await this.#readMore()));
    return this.#held.slice(this.#at, this.#at + length);
  }

  /** The first `length` characters of the last `peek`, with a mark in place of each secret or part of one. */
  redacted(length: number): string {
    const end = this.#at + length;
    let [shown, from] = ["", this.#at];
    for (const [start, stop] of this.#secretsUpTo(end)) {
      if (stop <= from || start >= end) continue;
      shown += this.#held.slice(from, start) + MARK;
      from = stop;
    }
    return shown + this.#held.slice(from, end);
  }

  async close(): Promise<void> {
    await this.pieces.return(undefined);
  }

  /** It scans a margin further than it must, so that nearby excerpts share one scan. */
  #secretsUpTo(end: number): [number, number][] {
    if (!this.#scanned || end > this.#scanned.until) {
      const [from, until] = [Math.max(0, this.#at - MARGIN_CHARS), end + MARGIN_CHARS];
      const spans = this.redactor.spans(this.#held.slice(from, until + MARGIN_CHARS));
      this.#scanned = { spans: spans.map(([start, stop]) => [from + start, from + stop]), until };
    }
    return this.#scanned.spans;
  }

  async #readMore(): Promise<boolean> {
    const { done, value } = await this.pieces.next();
    if (done) return false;
    const dropped = Math.max(0, this.#at - MARGIN_CHARS);
    this.#held = this.#held.slice(dropped) + value;
    this.#at -= dropped;
    this.#scanned = undefined;
    return true;
  }
}
