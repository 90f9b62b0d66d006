import { dayOf, localTime, PERIODS, parsePeriod } from "../base/calendar.ts";
import { SetupError } from "../base/errors.ts";
import { matchesId, type Place } from "../base/place.ts";
import { Duration } from "../base/units.ts";
import type { TimeRange } from "./blocks.ts";
import { parsePerson } from "./people.ts";
import type { AuditRecord } from "./records.ts";

export interface Filter {
  channel?: string;
  user?: string;
  since?: string;
  until?: string;
}

const TIME = /^(\d{4}-\d\d-\d\d)[T ]((?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d)?)(\.\d+)?(Z|[+-]\d\d:?\d\d)?$/i;
const isDate = (day: string) => !Number.isNaN(Date.parse(day)) && dayOf(Date.parse(day), "UTC") === day;

/** Says whether a time lies before (negative), within (zero) or after the span that someone wrote. */
function spanOf(written: string, timezone: string, now: number): (time: number) => number {
  const text = written.trim();
  const local = (time: number) => localTime(time, timezone);
  const between = (first: string, last: string) => (time: number) => {
    const shown = local(time);
    return shown < first ? -1 : Number(shown.slice(0, last.length) > last);
  };
  if (/^\d{4}-\d\d(-\d\d)?$/.test(text) && isDate(`${text}-01`.slice(0, 10))) return between(text, text);

  const [, day = "", clock, , offset] = TIME.exec(text) ?? [];
  if (isDate(day) && !offset) return between(`${day} ${clock}`, `${day} ${clock}`);
  const instant = isDate(day) ? Date.parse(text) : now - (Duration.safeParse(text).data ?? Number.NaN);
  if (!Number.isNaN(instant)) return (time) => time - instant;

  const { days = [] } = parsePeriod(text, dayOf(now, timezone)) ?? {};
  const [first, last] = [days[0], days.at(-1)];
  if (first && last) return between(first, last);
  throw new SetupError(
    `"${written}" is not a date or time.`,
    `Write "2026-11-05 14:30", a time ago such as 24h, or ${PERIODS}.`,
  );
}

export const peopleIn = ({ requester, by, refused = [] }: AuditRecord) =>
  [requester, ...by, ...refused].map(parsePerson);

/** Clocks that are set back repeat wall times, by less than this. */
const CLOCK_CHANGE_MS = 3 * 3_600_000;

const spansOf = ({ since, until }: Filter, timezone: string, now: number) =>
  [since, until].map((text) => (text === undefined ? undefined : spanOf(text, timezone, now)));

/** Says whether any record of a time range could match. Undefined if the filter names no time. */
export function rangeMatcherOf(filter: Filter, timezone: string, now: number) {
  const [since, until] = spansOf(filter, timezone, now);
  if (!since && !until) return undefined;
  return ({ earliest, latest }: TimeRange) =>
    (!since || since(latest + CLOCK_CHANGE_MS) >= 0) && (!until || until(earliest - CLOCK_CHANGE_MS) <= 0);
}

/** Both ends are included, so `until` a day means up to its end. */
export function matcherOf(filter: Filter, timezone: string, now: number): (record: AuditRecord & Place) => boolean {
  const [since, until] = spansOf(filter, timezone, now);
  const [channel, user] = [filter.channel?.trim(), filter.user?.trim()];
  return (record) =>
    (channel === undefined || matchesId(record.channel, channel)) &&
    (user === undefined ||
      peopleIn(record).some(({ id, name }) => matchesId(id, user) || name.toLowerCase() === user.toLowerCase())) &&
    (!since || since(record.at) >= 0) &&
    (!until || until(record.at) <= 0);
}
