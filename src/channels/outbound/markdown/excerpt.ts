import type { Limits } from "../../adapter.ts";
import { type Block, closingOf, scan } from "./blocks.ts";
import { tableAsCode } from "./table.ts";

export type PageLimits = Pick<Limits, "text" | "measure" | "tables">;

/** The markdown that one page is cut from. Many cuts are tried, so a block that they all hold is rendered once. */
export class Excerpt {
  readonly blocks: Block[];
  /** The text up to the end of each block, rendered. */
  readonly #upTo: string[] = [];

  constructor(
    readonly text: string,
    private readonly limits: PageLimits,
  ) {
    this.blocks = this.#scan(text);
  }

  /** The text before `end`, as a message of its own. */
  render(end: number): string {
    let page = "";
    let done = 0;
    for (const [index, block] of this.blocks.entries()) {
      if (block.end >= end) break;
      page = this.#upTo[index] ??= page + this.text.slice(done, block.start) + this.#block(this.text, block);
      done = block.end;
    }

    const rest = this.text.slice(done, end);
    let at = 0;
    for (const block of this.#scan(rest)) {
      page += rest.slice(at, block.start) + this.#block(rest, block);
      at = block.end;
    }
    return page + rest.slice(at);
  }

  /** A table whose header would crowd out its rows counts as prose. */
  #scan(text: string): Block[] {
    return scan(text).filter((block) => block.kind === "fence" || block.body - block.start <= this.limits.text * 0.6);
  }

  #block(text: string, block: Block): string {
    const source = text.slice(block.start, block.end);
    if (block.kind === "table") return this.limits.tables ? source : tableAsCode(source);
    const closed = source + closingOf(source, block);
    // Away from its list, a fence that is indented this far would be read as code itself.
    const stranded = block.start === 0 && /^(?: {4}| *\t)[ \t]*[`~]/.test(source);
    return stranded ? closed.replace(new RegExp(`^[ \\t]{1,${block.margin.length}}`, "gm"), "") : closed;
  }
}
