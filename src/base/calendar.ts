/** Days are "YYYY-MM-DD" and months "YYYY-MM", so they sort and nest as text. */
const formats = new Map<string, Intl.DateTimeFormat>();

export function dayOf(time: number, timezone: string): string {
  if (timezone === "UTC") return new Date(time).toISOString().slice(0, 10);
  const format =
    formats.get(timezone) ??
    new Intl.DateTimeFormat("en-US", { timeZone: timezone, year: "numeric", month: "2-digit", day: "2-digit" });
  formats.set(timezone, format);
  const [month, day, year] = format.format(time).split("/");
  return `${year}-${month}-${day}`;
}

const clocks = new Map<string, Intl.DateTimeFormat>();

/** The date and the time of day in a zone, as "2026-12-25 15:04:05". Such texts sort by time. */
export function localTime(time: number, timezone: string): string {
  if (timezone === "UTC") return new Date(time).toISOString().slice(0, 19).replace("T", " ");
  const clock =
    clocks.get(timezone) ??
    new Intl.DateTimeFormat("en-GB", { timeZone: timezone, timeStyle: "medium", hourCycle: "h23" });
  clocks.set(timezone, clock);
  return `${dayOf(time, timezone)} ${clock.format(time)}`;
}

/** A time as the model reads it: "2026-12-25 15:04 Europe/Berlin". */
export const formatTime = (time: number, timezone = "UTC"): string =>
  `${localTime(time, timezone).slice(0, -3)} ${timezone}`;

export const monthOf = (day: string): string => day.slice(0, 7);

export const addDays = (day: string, count: number): string => dayOf(Date.parse(day) + count * 86_400_000, "UTC");

/** The dates that these days, or parts of them, have in any zone. Zones are up to 26 hours apart. */
export const datesAround = (days: string[]): string[] => [
  ...new Set(days.flatMap((day) => [-2, -1, 0, 1, 2].map((count) => addDays(day, count)))),
];

export function daysIn(month: string): string[] {
  const length = new Date(Date.UTC(Number(month.slice(0, 4)), Number(month.slice(5)), 0)).getUTCDate();
  return Array.from({ length }, (_, i) => `${month}-${String(i + 1).padStart(2, "0")}`);
}

export interface Period {
  title: string;
  days: string[];
}

export const PERIODS =
  "today, yesterday, week, month, last month, a month such as 2026-11, or a day such as 2026-11-05";

/** A period as people type it. A week begins on Monday, and no period reaches past today. */
export function parsePeriod(written: string, today: string): Period | undefined {
  const text = written
    .trim()
    .toLowerCase()
    .replace(/[\s_]+/g, " ")
    .replace(/^this[ -]/, "")
    .replace(/^last-/, "last ");
  const period = (title: string, days: string[]) => ({ title, days: days.filter((day) => day <= today) });
  const week = (back: number) => {
    const sinceMonday = (new Date(today).getUTCDay() + 6) % 7;
    return Array.from({ length: 7 }, (_, i) => addDays(today, i - sinceMonday - 7 * back));
  };
  const lastMonth = monthOf(addDays(`${monthOf(today)}-01`, -1));

  if (text === "today") return period("Today", [today]);
  if (text === "yesterday") return period("Yesterday", [addDays(today, -1)]);
  if (text === "week") return period("This week", week(0));
  if (text === "last week") return period("Last week", week(1));
  if (text === "month") return period("This month", daysIn(monthOf(today)));
  if (text === "last month") return period(`Last month (${lastMonth})`, daysIn(lastMonth));
  if (!/^2\d{3}-(0[1-9]|1[0-2])(-\d\d)?$/.test(text)) return undefined;
  const days = daysIn(monthOf(text)).filter((day) => day.startsWith(text));
  return days.length ? period(text, days) : undefined;
}
