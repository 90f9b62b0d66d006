import { grouped } from "../../../base/text.ts";

interface Tick {
  value: number;
  label: string;
}

/** An axis: the values at its two ends, and the marks between them. */
export interface Scale {
  min: number;
  max: number;
  ticks: Tick[];
}

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const TIME_STEPS = [
  ...[1, 2, 5, 10, 15, 30].flatMap((count) => [count * SECOND, count * MINUTE]),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14].map((count) => count * DAY),
].sort((a, b) => a - b);
const MOST_TIME_TICKS = 7;
const SUFFIXES: [number, string][] = [
  [1e12, "T"],
  [1e9, "G"],
  [1e6, "M"],
];

function multiples(step: number, min: number, max: number): number[] {
  const first = Math.ceil(min / step - 1e-9);
  return Array.from({ length: Math.floor(max / step + 1e-9) - first + 1 }, (_, index) => (first + index) * step);
}

/** Without the noise of binary fractions, and short if it is large. */
export function formatNumber(value: number, digits = 12): string {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-6)) return Number(value.toPrecision(digits)).toExponential();
  const [unit, suffix] = SUFFIXES.find(([least]) => size >= least) ?? [1, ""];
  return grouped(Number((value / unit).toPrecision(digits))) + suffix;
}

/** From one round number to another, in steps of 1, 2 or 5 times a power of ten. */
export function numberScale(values: number[], format = formatNumber): Scale {
  let [low, high] = [Math.min(...values), Math.max(...values)];
  if (high - low <= Math.max(1e-100, Math.abs(high) * 1e-10)) [low, high] = [Math.min(0, low), Math.max(0, high)];
  if (high - low <= 1e-100) high = 1;
  const rough = (high - low) / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const round = ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10) * power;
  const step = values.every(Number.isInteger) ? Math.max(1, round) : round;
  const [min, max] = [Math.floor(low / step + 1e-9) * step, Math.ceil(high / step - 1e-9) * step];
  return { min, max, ticks: multiples(step, min, max).map((value) => ({ value, label: format(value) })) };
}

/** The values are what a wall clock shows, counted as if it were in UTC. Without `dated`, they have no date. */
export function timeScale(values: number[], dated: boolean): Scale {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const [min, max] = low === high ? [low - MINUTE, high + MINUTE] : [low, Math.max(high, low + SECOND)];
  const least =
    values.every((value) => value % DAY === 0) && low < high
      ? DAY
      : values.every((value) => value % MINUTE === 0)
        ? MINUTE
        : 0;
  const step = TIME_STEPS.find((each) => each >= least && (max - min) / each <= MOST_TIME_TICKS);
  const iso = (value: number) => new Date(value).toISOString();
  if (!step)
    return { min, max, ticks: monthStarts(min, max).map((value) => ({ value, label: iso(value).slice(0, 7) })) };
  const spansDays = dated && iso(min).slice(0, 10) !== iso(max).slice(0, 10);
  const [from, to] = step >= DAY ? [0, 10] : [spansDays ? 5 : 11, step < MINUTE ? 19 : 16];
  const labelOf = (value: number) => iso(value).slice(from, to).replace("T", " ");
  return { min, max, ticks: multiples(step, min, max).map((value) => ({ value, label: labelOf(value) })) };
}

function monthStarts(min: number, max: number): number[] {
  const monthOf = (value: number) => (new Date(value).getUTCFullYear() - 1970) * 12 + new Date(value).getUTCMonth();
  const rough = (monthOf(max) - monthOf(min)) / MOST_TIME_TICKS;
  const step = [1, 2, 3, 6].find((months) => months >= rough) ?? 12 * Math.ceil(rough / 12);
  return multiples(step, monthOf(min), monthOf(max))
    .map((month) => Date.UTC(1970, month))
    .filter((value) => value >= min);
}
