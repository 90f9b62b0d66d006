const DEFAULT_NAMES = ["Threadhand"];
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const STOP = /^(?:(?:hey|ok|okay|no|wait|please|now) )*(?:stop(?: it| that| everything)?(?: please| now)* )+$/;
/** Nobody speaks faster. It bounds what was heard of an answer whose words run ahead of its sound. */
const CHARACTERS_PER_SECOND = 20;

/** A transcript may write a name as one word or as several. */
function patternOf(name: string): RegExp {
  const letters = (name.match(/[\p{L}\p{N}\p{M}]/gu) ?? []).join("[\\s.'-]*");
  return new RegExp(UNSPACED.test(name) ? letters : `(?<![\\p{L}\\p{N}])${letters}(?![\\p{L}\\p{N}])`, "giu");
}

export const namesIn = ({ voiceNames }: { voiceNames?: string[] }): string[] => voiceNames ?? DEFAULT_NAMES;

export const hasName = (text: string, names: string[]): boolean => names.some((name) => patternOf(name).test(text));

/** The words besides the names, in lower case, each with a space after it. */
function wordsBesides(names: string[], text: string): string {
  const rest = names.reduce((left, name) => left.replace(patternOf(name), " "), text);
  return (rest.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).map((word) => `${word} `).join("");
}

/** "Stop the database" is a request, not a stop. */
export const isStop = (text: string, names: string[]): boolean => STOP.test(wordsBesides(names, text));

/** As in "Hey, Threadhand", with the request still to come. */
export const isOnlyName = (text: string, names: string[]): boolean =>
  hasName(text, names) && /^((hey|hi|ok|okay) )?$/.test(wordsBesides(names, text));

/** The whole words that fall into the first `heardMs`. No provider times its words, so this goes by proportion. */
export function heardPart(words: string, heardMs: number, soundMs: number, isWhole: boolean): string {
  const share = Math.floor((words.length * heardMs) / soundMs) || 0;
  const length = isWhole ? share : Math.min(share, Math.floor((heardMs * CHARACTERS_PER_SECOND) / 1000));
  let end = 0;
  for (const { index, segment } of new Intl.Segmenter(undefined, { granularity: "word" }).segment(words)) {
    if (index + segment.length > length) break;
    end = index + segment.length;
  }
  return words.slice(0, end).trim();
}
