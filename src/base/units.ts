import { z } from "zod";

const UNITS: [RegExp, number][] = [
  [/^(ms|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|weeks?)$/, 604_800_000],
];
const TERM = /(\d+(?:\.\d+)?)\s*([a-z]+)\s*/g;

function parseDuration(written: string): number {
  const text = written.trim().toLowerCase();
  if (text.replace(TERM, "")) return Number.NaN;
  let total = 0;
  for (const [, count, unit = ""] of text.matchAll(TERM)) {
    total += Number(count) * (UNITS.find(([name]) => name.test(unit))?.[1] ?? Number.NaN);
  }
  return Math.round(total);
}

/** Reads `6s`, `90 minutes` or `1h 30m` as milliseconds. A bare number is refused: its unit would be a guess. */
export const Duration = z.union([z.string(), z.number()]).transform((written, context) => {
  const ms = parseDuration(String(written));
  if (ms > 0) return ms;
  context.addIssue({ code: "custom", message: `"${written}" is not a duration. Write it like 6s, 90 minutes or 24h.` });
  return z.NEVER;
});

/** Reads `5`, `$5`, `5 USD` or `$1,000.50` as dollars. */
export const Dollars = z.union([z.string(), z.number()]).transform((written, context) => {
  const digits = String(written).replace(/^\s*(US)?\$\s*|\s*(USD|\$)?\s*$/gi, "");
  const plain = typeof written === "number" ? written >= 0 : /^(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?$/.test(digits);
  if (plain) return Number(digits.replaceAll(",", ""));
  context.addIssue({ code: "custom", message: `"${written}" is not an amount of dollars. Write it like 5 or $2.50.` });
  return z.NEVER;
});

export const TimeZone = z
  .string()
  .trim()
  .refine((timeZone) => {
    try {
      // The zones' data takes megabytes to load, and UTC needs none.
      return timeZone === "UTC" || Boolean(new Intl.DateTimeFormat("en", { timeZone }));
    } catch {
      return false;
    }
  }, "Not a time zone. Use a name such as UTC or Europe/Berlin.");

export function formatDuration(ms: number): string {
  if (ms < 9950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds}s`;
  const pair = (whole: string, rest: number, unit: string) => (rest ? `${whole} ${rest}${unit}` : whole);
  if (seconds < 3600) return pair(`${Math.floor(seconds / 60)}m`, seconds % 60, "s");
  return pair(`${Math.floor(seconds / 3600)}h`, Math.floor(seconds / 60) % 60, "m");
}

export const megabytes = (bytes: number): string => `${Number((bytes / 2 ** 20).toPrecision(3))} MB`;
