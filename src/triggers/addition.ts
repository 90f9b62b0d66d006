import { TimeZone } from "../base/units.ts";

// The schedule in quotes or backticks, or as a word like @daily, or as five bare fields.
const SCHEDULE = /^(?:["“”'‘’`]([^"“”'‘’`]+)["“”'‘’`]|(@\w+)|((?:\S+\s+){4}\S+))\s*(.*)$/s;
const CRON_FIELD = /^(?:[\d*?,/#+-]|L|W|sun|mon|tue|wed|thu|fri|sat)+$/i;

// The next word, without what people put around a zone.
const NEXT_WORD = /^(?:in\s+|(?:CRON_)?TZ=)?["“'‘`(]?([\w/+:-]*\w)["”'’`)]?[:,]?(?:\s+|$)/i;
const AREA = /^(?:Africa|America|Antarctica|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc|US)\//i;
const MISSPELT_AREA = /^[A-Z][a-z]+\/[A-Z]/;
const OFFSET = /^(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?$/i;
/** Those that `Intl` does not know. It knows CET, EST and their like. */
const ABBREVIATION = /^(?:[CEW]EST|[CEMP]D?T|A[CEW][DS]T|AK[DS]T|NZ[DS]T|MSK|[KS]ST|SAST|SGT|HKT|BRT|MES?Z)$/i;
/** `Intl` takes these for zones in any case, but only in capitals are they meant as such. */
const ORDINARY_WORD = /^(?:[Aa]ct|[Aa]rt|[Bb]et|[Cc]at|[Ee]at|[Mm]et|[Nn]et|[Ww]et|[Ww]est)$/;

const isZone = (word: string) => TimeZone.safeParse(word).success;

type Addition = { cron: string; timezone?: string; prompt: string } | { problem: string };

/** Reads what follows `/schedule add`. Whatever could be read in two ways is refused. */
export function readAddition(text: string): Addition | undefined {
  const [matched, quoted, named, bare, rest = ""] = SCHEDULE.exec(text) ?? [];
  if (!matched) return undefined;
  const cron = (quoted ?? named ?? bare ?? "").trim();
  if (bare && CRON_FIELD.test(rest.split(/\s/, 1)[0] ?? ""))
    return { problem: "Put the schedule in quotes, so that I can tell where it ends and the prompt begins." };

  const [written = "", word = ""] = NEXT_WORD.exec(rest) ?? [];
  if (/^(UTC|GMT)$/i.test(word) || AREA.test(word) || (word.includes("/") && isZone(word)))
    return { cron, timezone: word, prompt: rest.slice(written.length).trim() };
  // An abbreviation can stand for several zones, or ignore summer time. "Japan" may begin the prompt.
  const unclear = [MISSPELT_AREA, OFFSET, ABBREVIATION].some((form) => form.test(word)) || isZone(word);
  if (!unclear || ORDINARY_WORD.test(word)) return { cron, prompt: rest.trim() };
  return {
    problem:
      `“${word}” is not a clear time zone. Name one by its city, such as Europe/Berlin or America/New_York. ` +
      "If that word begins the prompt, put a zone before it.",
  };
}
