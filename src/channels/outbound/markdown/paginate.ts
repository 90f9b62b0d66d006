import { pause } from "../../../base/async.ts";
import type { PageLimits } from "./excerpt.ts";
import { repair, settled } from "./live.ts";
import { type Cursor, cutPage, fits, reach } from "./page.ts";

/** Splits markdown into messages that each fit the limits and render by themselves. */
export const paginate = (markdown: string, limits: PageLimits): string[] =>
  new Paginator(limits).pages(markdown, false);

const START: Cursor = { offset: 0, carry: "" };
/** The worst markdown takes about 2 ms for each thousand characters. */
const CHARS_AT_ONCE = 16_000;

/** Paginates a growing answer frame by frame, working only on its last pages. */
export class Paginator {
  #finished: string[] = [];
  #cursor = START;
  /** The start of the markdown, as far as the finished pages depend on it. */
  #basis = "";

  constructor(private readonly limits: PageLimits) {}

  /** Works ahead through a long text in slices, so that `pages` has little left and other threads are not held up. */
  async prepare(markdown: string): Promise<void> {
    const done = markdown.startsWith(this.#basis) ? this.#basis.length : 0;
    for (let end = done + CHARS_AT_ONCE; end + reach(this.limits) < markdown.length; end += CHARS_AT_ONCE) {
      this.pages(markdown.slice(0, end), false);
      await pause(0);
    }
  }

  /** With `live`, more is to come, and markup that is half written is closed for now. */
  pages(markdown: string, live: boolean): string[] {
    const text = live ? settled(markdown) : markdown;
    if (text.slice(0, this.#basis.length) !== this.#basis) {
      this.#finished = [];
      this.#cursor = START;
      this.#basis = "";
    }

    const pages = [...this.#finished];
    for (let cursor = this.#cursor; cursor.offset < text.length; ) {
      const { page, next } = cutPage(text, cursor, this.limits);
      if (page) pages.push(page);
      const horizon = cursor.offset + reach(this.limits);
      if (horizon <= text.length) {
        if (page) this.#finished.push(page);
        this.#cursor = next;
        this.#basis = text.slice(0, horizon);
      }
      cursor = next;
    }

    const last = pages.at(-1);
    if (!live || last === undefined) return pages;
    const repaired = repair(last);
    if (repaired.trim() === "") return pages.slice(0, -1);
    return fits(repaired, this.limits) ? pages.with(-1, repaired) : pages;
  }
}
