import { stripVTControlCharacters } from "node:util";
import { MARK, type Redactor } from "../../base/redact.ts";
import { tail } from "../../base/text.ts";

const TAIL_CHARS = 2000;
/** More is kept than is given out, so that a secret which begins before the tail is still seen whole. */
const KEPT_CHARS = 4 * TAIL_CHARS;
/** A shorter match at the end of a line is chance, as the "s" of "pods" is the start of "sk-". */
const TELLING_CHARS = 6;
// biome-ignore lint/suspicious/noControlCharactersInRegex: it finds a colour code that a chunk's end has cut.
const CUT_ESCAPE = /\x1b(\[[\d;?]{0,40})?$/;
const LINE_BREAK = /[\r\n]/g;

/** The end of a command's output while that still grows, in bounded memory and with no part of a secret. */
export class OutputTail {
  readonly #stream: ReturnType<Redactor["stream"]>;
  #escape = "";
  #kept = "";
  #isCut = false;

  constructor(private readonly redactor: Redactor) {
    this.#stream = redactor.stream();
  }

  push(piece: string): void {
    const text = this.#escape + piece;
    this.#escape = CUT_ESCAPE.exec(text.slice(-50))?.[0] ?? "";
    // Colours go before redaction, since a secret with one inside would not match.
    const plain = stripVTControlCharacters(text.slice(0, text.length - this.#escape.length));
    const kept = this.#kept + this.#stream.push(plain);
    this.#isCut ||= kept.length > KEPT_CHARS;
    this.#kept = tail(kept, KEPT_CHARS);
  }

  /** As a terminal would show it: a progress bar that redraws its line counts once. */
  get text(): string {
    const lines = withoutWrappedSecrets(this.#kept, this.redactor)
      .split("\n")
      .map((line) => line.split("\r").findLast(Boolean) ?? "");
    const text = lines.join("\n").trimEnd();
    return this.#isCut || text.length > TAIL_CHARS ? `…${tail(text, TAIL_CHARS)}` : text;
  }
}

/** Hides secrets that a program has broken over lines, and the first lines of one whose rest has yet to come. */
function withoutWrappedSecrets(text: string, redactor: Redactor): string {
  const joined = text.replace(LINE_BREAK, "");
  const places = Array.from(text.matchAll(/[^\r\n]/g), ({ index }) => index);
  const spans = redactor.spans(joined);
  const after = joined.slice(spans.at(-1)?.[1]);
  const undecided = after.length - redactor.stream().push(after).length;
  let shown = undecided < TELLING_CHARS ? text : text.slice(0, places[joined.length - undecided]);
  for (const [start, end] of spans.toReversed()) {
    shown = shown.slice(0, places[start]) + MARK + shown.slice((places[end - 1] ?? text.length) + 1);
  }
  return shown;
}
