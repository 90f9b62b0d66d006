// What this file computes is stored. A change to it needs a new version of the index, in keys.ts.

const STOP_WORDS = new Set(
  `a about an and are as at be been but by can could did do does for from had has have how i if in into is it its me my
  no not of on or our s so t than that the their then there these they this to us was we were what when where which who
  why will with would you your`.split(/\s+/),
);

const WORD = /[\p{L}\p{N}\p{M}]+(?:[._-][\p{L}\p{N}\p{M}]+)*/gu;
const JOINER = /[._-]/;
const UNSPACED = /([\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]+)/u;
const LONGEST_WORD = 80;

/** Takes off the commonest English endings, so that "deploys", "deployed" and "deploying" are one term. */
function stem(word: string): string {
  if (/^\d+s$/.test(word)) return word.slice(0, -1);
  if (word.length < 4 || /[^a-z]/.test(word)) return word;
  return word
    .replace(/(?<=..)ie[sd]$/, "y")
    .replace(/(?<![su])s$/, "")
    .replace(/(?<=...)(ing|ed|e)$/, "")
    .replace(/(?<=..)(.)\1$/, "$1");
}

/** Scripts that put no spaces between words are matched by pairs of characters. */
function pairsOf(run: string): string[] {
  const characters = [...run];
  return characters.length < 2 ? characters : characters.slice(1).map((second, i) => characters[i] + second);
}

/** A name such as "checkout-api" or "v1.4.2" counts whole, and by its parts. */
function termsOfWord(word: string): string[] {
  if (UNSPACED.test(word)) return word.split(UNSPACED).flatMap((run, i) => (i % 2 ? pairsOf(run) : termsOfWord(run)));
  if (JOINER.test(word)) return [word, ...word.split(JOINER).flatMap(termsOfWord)];
  return !word || word.length > LONGEST_WORD || STOP_WORDS.has(word) ? [] : [stem(word)];
}

/** FNV-1a. */
function hash(term: string): number {
  let value = 0x811c9dc5;
  for (let i = 0; i < term.length; i++) value = Math.imul(value ^ term.charCodeAt(i), 0x01000193);
  return value >>> 0;
}

/** The distinct terms of a text. A term is the hash of a word's stem, so the index holds no second copy of what was said. */
export function termsOf(text: string): Set<number> {
  const terms = new Set<number>();
  for (const word of new Set(text.normalize("NFKC").toLowerCase().match(WORD))) {
    for (const term of termsOfWord(word)) terms.add(hash(term));
  }
  return terms;
}

/** A term for a fact about a session, by which a list is filtered. No word has a space, so none gives it. */
export const factTerm = (fact: "requester" | "ending", value: string): number => hash(`${fact} ${value}`);
