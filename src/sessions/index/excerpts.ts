import { formatTime } from "../../base/calendar.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { Passage } from "./passages.ts";
import type { Hit } from "./session-index.ts";

const MOST_PASSAGES = 8;
const LAST_PASSAGES = 3;
const SENTENCE_END = /(?<=[.!?。])\s+|\n+/;
/** Text without sentences, such as a pasted log, is taken in pieces. */
const PIECE = /\S.{0,198}(?=\s|$)|\S{1,199}/gsu;

/** At most `length` characters of a text: the sentences that fit best, then those after them, then its end and its start. */
function excerptOf(text: string, length: number, fitOf: Hit["fitOf"]): string {
  if (text.length <= length) return oneLine(text, length);
  const sentences = text.split(SENTENCE_END).flatMap((sentence) => sentence.match(PIECE) ?? []);
  const fits = sentences.map(fitOf);
  const worthOf = (i: number) => (fits[i] ?? 0) + (fits[i - 1] ?? 0) / 2 + (i && i < sentences.length - 2 ? 0 : 0.1);
  const chosen: number[] = [];
  let left = length;
  for (const i of [...sentences.keys()].sort((a, b) => worthOf(b) - worthOf(a))) {
    left -= (sentences[i]?.length ?? 0) + 3;
    if (left < 0 && chosen.length) break;
    chosen.push(i);
  }
  const parts = chosen
    .sort((a, b) => a - b)
    .map((i, n) => (i === (chosen[n - 1] ?? -1) + 1 ? "" : "… ") + sentences[i]);
  return oneLine(parts.join(" ") + (chosen.at(-1) === sentences.length - 1 ? "" : " …"), length);
}

/** How a thread ended is what a reader wants, and seldom has the query's words. So its last passages are always among these. */
function choose({ passages, fitOf }: Hit): Passage[] {
  const fits = new Map(passages.map((passage) => [passage, fitOf(passage.text)]));
  const best = passages.toSorted((a, b) => (fits.get(b) ?? 0) - (fits.get(a) ?? 0));
  const last = passages.filter(({ call }) => !call).slice(-LAST_PASSAGES);
  const chosen = [...new Set([...last, ...best])].slice(0, MOST_PASSAGES);
  return passages.filter((passage) => chosen.includes(passage));
}

/** One hit for the model, in about `length` characters. Each passage is one line, so none can pass for another's author. */
export function describeHit(hit: Hit, length: number, timezone: string | undefined): string {
  const { title, startedAt, runCount, runs, link } = hit.summary;
  const outcome = runs.length ? `, ${plural(runCount, "run")}, the last ${runs.at(-1)?.status}` : "";
  const heading =
    `## ${title || "(untitled)"}\nBegan ${formatTime(startedAt, timezone)}${outcome}. ${link ?? ""}`.trim();
  const chosen = choose(hit);
  const lines = new Map<Passage, string>();
  let left = length - heading.length;
  // The shortest go first, so that the room which they leave goes to the longer ones.
  for (const passage of chosen.toSorted((a, b) => a.text.length - b.text.length)) {
    const label = `[${formatTime(passage.at, timezone)}] ${oneLine(passage.by, 40)}${passage.call ? " asked to run" : ""}: `;
    const room = Math.max(40, Math.floor(left / (chosen.length - lines.size)) - label.length - 1);
    const line = label + excerptOf(passage.text, room, hit.fitOf);
    lines.set(passage, line);
    left -= line.length + 1;
  }
  return [heading, ...chosen.map((passage) => lines.get(passage))].join("\n");
}
