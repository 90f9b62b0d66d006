import { pause } from "../../../base/async.ts";
import type { PageLimits } from "./excerpt.ts";
import { repair, settled } from "./live.ts";
import { type Cursor, cutPage, fits, reach } from "./page.ts";

/** Splits markdown into messages that each fit the limits and render by themselves. */
export const paginate = (markdown: string, limits: PageLimits): string[] =>
  new Paginator(limits).pages(markdown, false);

export interface Split {
  pages: string[];
  /** The markdown after the last page that is allowed. */
  rest: string;
}

const START: Cursor = { offset: 0, carry: "" };
/** The worst markdown takes about 2 ms for each thousand characters. */
const CHARS_AT_ONCE = 16_000;

/** Paginates a growing answer frame by frame, working only on its last pages. */
export class Paginator {
  #finished: string[] = [];
  #cursor = START;
  /** The start of the markdown, as far as the finished pages depend on it. */
  #basis = "";

  /** Each of `sizes` makes the pages smaller, from page `from` on. */
  constructor(
    private readonly limits: PageLimits,
    private readonly mostPages = Number.POSITIVE_INFINITY,
    private readonly sizes: readonly { from: number; text: number }[] = [],
  ) {}

  /** Works ahead through a long text in slices, so that `pages` has little left and other threads are not held up. */
  async prepare(markdown: string): Promise<void> {
    const done = markdown.startsWith(this.#basis) ? this.#basis.length : 0;
    for (let end = done + CHARS_AT_ONCE; end + reach(this.limits) < markdown.length; end += CHARS_AT_ONCE) {
      if (this.split(markdown.slice(0, end), false).rest) return;
      await pause(0);
    }
  }

  pages(markdown: string, live: boolean): string[] {
    return this.split(markdown, live).pages;
  }

  /** With `live`, more is to come, and markup that is half written is closed for now. */
  split(markdown: string, live: boolean): Split {
    const text = live ? settled(markdown) : markdown;
    if (text.slice(0, this.#basis.length) !== this.#basis) {
      this.#finished = [];
      this.#cursor = START;
      this.#basis = "";
    }

    const pages = [...this.#finished];
    let cursor = this.#cursor;
    for (let isFinal = true; cursor.offset < text.length && pages.length < this.mostPages; ) {
      const limits = this.#limitsOf(pages.length);
      const { page, next } = cutPage(text, cursor, limits);
      if (page) pages.push(page);
      const horizon = Math.max(this.#basis.length, cursor.offset + reach(limits));
      isFinal &&= horizon <= text.length;
      if (isFinal) {
        if (page) this.#finished.push(page);
        this.#cursor = next;
        this.#basis = text.slice(0, horizon);
      }
      cursor = next;
    }

    const rest = text.slice(cursor.offset);
    if (/\S/.test(rest)) return { pages, rest: cursor.carry + rest };
    return { pages: live ? this.#repaired(pages) : pages, rest: "" };
  }

  #repaired(pages: string[]): string[] {
    const last = pages.at(-1);
    if (last === undefined) return pages;
    const repaired = repair(last);
    if (repaired.trim() === "") return pages.slice(0, -1);
    return fits(repaired, this.#limitsOf(pages.length - 1)) ? pages.with(-1, repaired) : pages;
  }

  #limitsOf(page: number): PageLimits {
    const { limits } = this;
    const size = this.sizes.findLast(({ from }) => from <= page);
    if (!size) return limits;
    return { text: size.text, tables: limits.tables, measure: (markdown) => limits.measure(markdown) };
  }
}
