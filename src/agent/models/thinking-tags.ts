import { THINKING_TAGS } from "./quirks.ts";

const [MAIN_TAGS = ["", ""]] = THINKING_TAGS;
const backticksIn = (text: string) => text.split("`").length - 1;

/**
 * Splits a stream of text into thinking and answer. Thinking opens at the start of the answer, or, with `<think>`, at the
 * start of a line outside code. A tag anywhere else is only being talked about.
 */
export class ThinkingTags {
  /** Text that may yet turn out to be a tag. */
  #held = "";
  #thought = "";
  #tags: [string, string] | undefined;
  #answered = false;
  #backticks = 0;
  #atLineStart = true;
  /** Blank lines between the thinking and the answer belong to neither. */
  #skipsBlank = false;

  /** With `startsInThinking`, all is held back until a closing tag or the end shows what it was. */
  constructor(
    private readonly emit: (type: "text" | "reasoning", text: string) => void,
    startsInThinking: boolean,
  ) {
    if (startsInThinking) this.#tags = ["", MAIN_TAGS[1]];
  }

  push(delta: string): void {
    this.#held += delta;
    while (this.#held && (this.#tags ? this.#readThinking(this.#tags[1]) : this.#readAnswer()));
  }

  /**
   * Ends the text. Thinking that opened the answer and never closed was cut off. Where the template opens the thinking,
   * text with no closing tag is an answer only if the reply is `complete`.
   */
  flush(complete: boolean): void {
    const rest = this.#thought + this.#held;
    const open = this.#tags?.[0] ?? "";
    const thinking = open || (this.#tags && !complete) || rest.trimStart().startsWith(MAIN_TAGS[0]);
    if (thinking && !this.#answered) this.emit("reasoning", rest);
    else if (open + rest) this.emit("text", open + rest);
    this.#thought = this.#held = "";
    this.#tags = undefined;
  }

  #readThinking(close: string): boolean {
    const at = this.#held.indexOf(close);
    const end = at < 0 ? Math.max(0, this.#held.length - close.length) : at;
    this.#thought += this.#held.slice(0, end);
    this.#held = this.#held.slice(at < 0 ? end : end + close.length);
    if (at < 0) return false;
    // With no opening tag, a closing one inside code is only being talked about.
    const quoted = !this.#tags?.[0] && backticksIn(this.#thought) % 2 === 1;
    if (quoted) this.#held = this.#thought + close + this.#held;
    else this.emit("reasoning", this.#thought.trim());
    this.#thought = "";
    this.#tags = undefined;
    this.#skipsBlank = !this.#answered;
    return true;
  }

  #readAnswer(): boolean {
    if (this.#skipsBlank) this.#held = this.#held.trimStart();
    if (this.#atLineStart && this.#backticks % 2 === 0) {
      const start = this.#answered ? this.#held : this.#held.trimStart();
      const candidates = this.#answered ? [MAIN_TAGS] : THINKING_TAGS;
      this.#tags = candidates.find(([open]) => start.startsWith(open));
      if (this.#tags) {
        this.#held = start.slice(this.#tags[0].length);
        return true;
      }
      if (candidates.some(([open]) => open.startsWith(start))) return false;
    }
    const text = this.#held.slice(0, this.#held.indexOf("\n<") + 1 || undefined);
    this.#held = this.#held.slice(text.length);
    this.#answered ||= /\S/.test(text);
    this.#skipsBlank = false;
    this.#backticks += backticksIn(text);
    this.#atLineStart = text.endsWith("\n");
    this.emit("text", text);
    return true;
  }
}

/** Where a chat template opens the thinking itself, only a closing tag arrives, and not in the midst of a sentence. */
export function splitAtClosingTag(text: string): { thought: string; answer: string } | undefined {
  const [open, close] = MAIN_TAGS;
  const at = text.indexOf(close);
  if (at < 0) return undefined;
  const [thought, answer] = [text.slice(0, at), text.slice(at + close.length)];
  const standsApart =
    thought.endsWith("\n") || answer.startsWith("\n") || !(thought.endsWith(" ") || /^[ .,]/.test(answer));
  if (!standsApart || thought.includes(open) || backticksIn(thought) % 2) return undefined;
  return { thought: thought.trim(), answer: answer.trimStart() };
}
