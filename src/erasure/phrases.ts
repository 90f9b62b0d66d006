import { z } from "zod";

/** What stands in the place of text that was erased. */
export const ERASED = "[erased]";

/** So many words in a row count as a quotation. */
const QUOTATION = 4;
const SHORTEST_MESSAGE = 3;
const SHORTEST_WORD = 6;
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]`;
const LETTERS = String.raw`(?:(?!${UNSPACED})[\p{L}\p{M}\p{N}])+`;
/** An address or a name with hyphens is one word. In a script without spaces, each character is. */
const WORD = new RegExp(`${UNSPACED}|${LETTERS}(?:[-_.@]${LETTERS})*`, "gu");

/** Something that was written, and when. */
export const Said = z.object({ text: z.string(), name: z.string().optional(), at: z.number() });
export type Said = z.infer<typeof Said>;

const wordsOf = (text: string) =>
  Array.from(text.matchAll(WORD), ({ 0: word, index }) => ({
    word: word.toLowerCase(),
    from: index,
    to: index + word.length,
  }));

/** Several words, or one such as an address or a code. A plain word may turn up anywhere by chance. */
const isTelling = (phrase: string) => phrase.length >= 14 || /[ \d_.@-]/.test(phrase);

/** Finds copies of what somebody wrote in other text, whatever has become of its case, spacing and punctuation. */
export class Phrases {
  readonly #firstAt = new Map<string, number>();
  readonly #firstWords = new Set<string>();

  add({ text, name, at }: Said): void {
    const keep = (words: string[]) => {
      const phrase = words.join(" ");
      this.#firstAt.set(phrase, Math.min(at, this.#firstAt.get(phrase) ?? at));
      this.#firstWords.add(words[0] ?? "");
    };
    for (const piece of text.split(ERASED)) {
      const words = wordsOf(piece).map(({ word }) => word);
      for (const [i, word] of words.entries()) {
        if (word.length >= SHORTEST_WORD) keep([word]);
        if (i + QUOTATION <= words.length) keep(words.slice(i, i + QUOTATION));
      }
      if (!words.length || words.length >= QUOTATION) continue;
      if (words.length >= SHORTEST_MESSAGE) keep(words);
      // "Yes" is anybody's, but a transcript puts the author's name before it.
      const author = wordsOf(name ?? "").at(-1)?.word;
      if (author) keep([author, ...words]);
    }
  }

  /** Gives up the phrases in this text, as not being the person's own. With `at`, only those that they wrote later. */
  disown(text: string, at = Number.NEGATIVE_INFINITY): void {
    for (const { phrase } of this.#find(text)) if (at < (this.#firstAt.get(phrase) ?? at)) this.#firstAt.delete(phrase);
  }

  /** Whether the text holds more of them than a plain word. */
  areQuotedIn(text: string): boolean {
    return this.#find(text).some(({ phrase }) => isTelling(phrase));
  }

  readonly removeFrom = (text: string): string =>
    text
      .split(ERASED)
      .map((piece) => {
        let [kept, end] = ["", -1];
        for (const { from, to } of this.#find(piece)) {
          const between = piece.slice(Math.max(0, end), from);
          if (end < 0 || between.trim()) kept += between + ERASED;
          end = Math.max(end, to);
        }
        return kept + piece.slice(Math.max(0, end));
      })
      .join(ERASED);

  /** In the order in which they start. */
  #find(text: string): { phrase: string; from: number; to: number }[] {
    const found = [];
    const words = this.#firstAt.size ? wordsOf(text.replaceAll(ERASED, " ".repeat(ERASED.length))) : [];
    for (const [i, { word, from, to }] of words.entries()) {
      // A word may have become part of a file's name or an address.
      const phrase = word.split(/[-_.@]/).find((part) => part !== word && this.#firstAt.has(part));
      if (phrase) found.push({ phrase, from, to });
      if (!this.#firstWords.has(word)) continue;
      let run = "";
      for (const next of words.slice(i, i + QUOTATION)) {
        run += run ? ` ${next.word}` : next.word;
        if (this.#firstAt.has(run)) found.push({ phrase: run, from, to: next.to });
      }
    }
    return found;
  }
}
