import { pause } from "../../../base/async.ts";
import type { PageLimits } from "./excerpt.ts";
import { closeMarkup, withoutUnstableEnd } from "./half-written.ts";
import { type Cursor, cutPage, fits, reach } from "./page.ts";

/** Splits markdown into messages that each fit the limits and render by themselves. */
export const paginate = (markdown: string, limits: PageLimits): string[] =>
  new Paginator(limits).split(markdown, false).pages;

export interface Split {
  pages: string[];
  /** The markdown after the last page that is allowed. */
  rest: string;
}

const START: Cursor = { offset: 0, carry: "" };
/** The worst markdown takes about 2 ms for each thousand characters. */
const CHARS_AT_ONCE = 16_000;

/** Paginates a growing answer. Finished pages are kept, so each redraw works only on the last ones. */
export class Paginator {
  #finished: string[] = [];
  #cursor = START;
  /** The start of the markdown, as far as the finished pages depend on it. */
  #basis = "";
  /** The latest cut of each page that is not finished, by its number, with the text that it was cut from. */
  readonly #cuts = new Map<number, { from: Cursor; source: string; page: string; next: Cursor }>();

  /** Each of `sizes` makes the pages smaller, from page `from` on. */
  constructor(
    private readonly limits: PageLimits,
    private readonly mostPages = Number.POSITIVE_INFINITY,
    private readonly sizes: readonly { from: number; text: number }[] = [],
  ) {}

  /** Works ahead through a long text in slices, so that `split` has little left and other threads are not held up. */
  async prepare(markdown: string): Promise<void> {
    const done = markdown.startsWith(this.#basis) ? this.#basis.length : 0;
    for (let end = done + CHARS_AT_ONCE; end + reach(this.limits) < markdown.length; end += CHARS_AT_ONCE) {
      if (this.split(markdown.slice(0, end), false).rest) return;
      await pause(0);
    }
  }

  /** With `live`, more is to come, and markup that is half written is closed for now. */
  split(markdown: string, live: boolean): Split {
    const text = live ? withoutUnstableEnd(markdown) : markdown;
    if (text.slice(0, this.#basis.length) !== this.#basis) {
      this.#finished = [];
      this.#cursor = START;
      this.#basis = "";
    }

    const pages = [...this.#finished];
    let cursor = this.#cursor;
    for (let isFinal = true; cursor.offset < text.length && pages.length < this.mostPages; ) {
      const limits = this.#limitsOf(pages.length);
      const horizon = Math.max(this.#basis.length, cursor.offset + reach(limits));
      isFinal &&= horizon <= text.length;
      const { page, next } = isFinal ? cutPage(text, cursor, limits) : this.#cut(text, cursor, pages.length, live);
      if (isFinal) this.#cuts.delete(pages.length);
      if (page) pages.push(page);
      if (isFinal) {
        if (page) this.#finished.push(page);
        this.#cursor = next;
        this.#basis = text.slice(0, horizon);
      }
      cursor = next;
    }

    const rest = text.slice(cursor.offset);
    if (/\S/.test(rest)) return { pages, rest: cursor.carry + rest };
    return { pages: live ? this.#withClosedMarkup(pages) : pages, rest: "" };
  }

  /** More text seldom moves the break of a page that was already full, so a draft keeps it until the page is finished. */
  #cut(text: string, from: Cursor, number: number, live: boolean): { page: string; next: Cursor } {
    const known = this.#cuts.get(number);
    if (known?.from.offset === from.offset && known.from.carry === from.carry) {
      const end = from.offset + known.source.length;
      const wasFull = known.next.offset < end;
      if ((end === text.length || (live && wasFull)) && text.slice(from.offset, end) === known.source) return known;
    }
    const cut = { from, source: text.slice(from.offset), ...cutPage(text, from, this.#limitsOf(number)) };
    this.#cuts.set(number, cut);
    return cut;
  }

  #withClosedMarkup(pages: string[]): string[] {
    const last = pages.at(-1);
    if (last === undefined) return pages;
    const closed = closeMarkup(last);
    if (closed.trim() === "") return pages.slice(0, -1);
    return fits(closed, this.#limitsOf(pages.length - 1)) ? pages.with(-1, closed) : pages;
  }

  #limitsOf(page: number): PageLimits {
    const { text, tables, measure } = this.limits;
    return { text: this.sizes.findLast(({ from }) => from <= page)?.text ?? text, tables, measure };
  }
}
