import { addDays, dayOf, localTime } from "./calendar.ts";
import { TimeZone } from "./units.ts";

const MOMENT = /^(?:(\d{4}-\d\d-\d\d)[T ])?(\d\d?:\d\d)(:\d\d)?(?:\.\d+)? ?(.*)$/;
const OFFSET = /^(?:Z|[+-]\d\d:?\d\d)$/;
const DAY_MS = 86_400_000;

const asUtc = (local: string) => Date.parse(`${local.replace(" ", "T")}Z`);

/** Of a time that a clock change repeats it gives the first, and of one that it skips, none. */
function inZone(local: string, zone: string): number | undefined {
  const wall = asUtc(local);
  if (Number.isNaN(wall)) return undefined;
  const candidates = [wall - DAY_MS, wall + DAY_MS].map((near) => wall - (asUtc(localTime(near, zone)) - near));
  return candidates.find((time) => localTime(time, zone) === local);
}

/**
 * Reads "2026-12-25 15:04" or, for the next such time after `now`, "15:04". A zone by name may follow, and after a date
 * also an offset. Otherwise it is in `timezone`.
 */
export function parseMoment(written: string, timezone: string, now: number): number | undefined {
  const [, day, minute, second = ":00", named = ""] = MOMENT.exec(written.trim()) ?? [];
  if (!minute) return undefined;
  const time = minute.padStart(5, "0") + second;
  if (OFFSET.test(named))
    return day && inZone(`${day} ${time}`, "UTC") ? Date.parse(`${day}T${time}${named}`) || undefined : undefined;
  // An abbreviation can stand for several zones, or ignore summer time.
  const zone = named ? (/\/|^(UTC|GMT)$/.test(named) ? TimeZone.safeParse(named).data : undefined) : timezone;
  if (!zone) return undefined;
  if (day) return inZone(`${day} ${time}`, zone);
  const today = dayOf(now, zone);
  return [today, addDays(today, 1)].map((each) => inZone(`${each} ${time}`, zone)).find((each) => each && each > now);
}
