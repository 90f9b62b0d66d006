import { localTime } from "../../../base/calendar.ts";
import type { Labels } from "./labels.ts";
import { formatNumber, numberScale, type Scale, timeScale } from "./scales.ts";
import type { Chart } from "./tool.ts";

type X = string | number;

const MOST_BARS = 200;
const DAY_MS = 86_400_000;
const DATED =
  /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))? ?(?:(Z|[+-]\d\d:?\d\d)|(UTC|[A-Z][\w+-]*(?:\/[\w+-]+)+))?$/;
const TIME_OF_DAY = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$/;

export interface XAxis extends Scale {
  /** For each series, where its points lie on the scale. */
  positions: number[][];
  /** What the ticks leave out, such as the day and the zone. */
  caption: string;
}

/** What a wall clock shows, counted as if it were in UTC, and the zone of that clock if it is known. */
interface Reading {
  value: number;
  zone?: string;
}

/** Undefined if `x` is no time with a date. Numbers count if they are Unix times of this century. */
function readingOf(x: X, timezone: string): Reading | undefined {
  const inZone = (time: number) => ({
    value: Date.parse(`${localTime(time, timezone).replace(" ", "T")}Z`),
    zone: timezone,
  });
  const unix = [Number(x) * 1000, Number(x)].find((time) => time >= 1e12 && time < 4.1e12);
  if (unix) return inZone(unix);
  const [, day, time = "00:00", offset, zone] = DATED.exec(String(x)) ?? [];
  const value = Date.parse(`${day}T${time}${offset ?? "Z"}`);
  if (Number.isNaN(value)) return undefined;
  return offset ? inZone(value) : { value, zone };
}

function datedAxis(all: X[][], timezone: string): XAxis | undefined {
  const readings = all.map((xs) => xs.flatMap((x) => readingOf(x, timezone) ?? []));
  if (readings.flat().length < all.flat().length) return undefined;
  const zones = new Set(readings.flat().flatMap(({ zone }) => zone ?? []));
  if (zones.size > 1) throw new Error(`The times are in several zones (${[...zones].join(", ")}). Give all in one.`);
  const positions = readings.map((each) => each.map(({ value }) => value));
  const scale = timeScale(positions.flat(), true);
  const days = new Set([scale.min, scale.max].map((value) => new Date(value).toISOString().slice(0, 10)));
  return { ...scale, positions, caption: [[...days].join(" to "), ...zones].join(", ") };
}

function timeOfDayAxis(all: X[][]): XAxis | undefined {
  if (!all.flat().every((x) => TIME_OF_DAY.test(String(x)))) return undefined;
  const msOf = (x: X = "") => {
    const [, hours, minutes, seconds = 0] = TIME_OF_DAY.exec(String(x)) ?? [];
    return ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
  };
  const positions = all.map((xs) => {
    let last = msOf(all[0]?.[0]);
    // A time that lies over half a day before the last one is past midnight.
    return xs.map((x) => {
      last = msOf(x) + DAY_MS * Math.max(0, Math.ceil((last - msOf(x)) / DAY_MS - 0.5));
      return last;
    });
  });
  return { ...timeScale(positions.flat(), false), positions, caption: "" };
}

function numberAxis(all: X[][]): XAxis | undefined {
  if (!all.flat().every((x) => typeof x === "number")) return undefined;
  const positions = all.map((xs) => xs.map(Number));
  // A year or a port is written without a comma.
  const format = (value: number) => formatNumber(value).replace(/^(\d),(\d{3})$/, "$1$2");
  return { ...numberScale(positions.flat(), format), positions, caption: "" };
}

/** Each distinct x gets a slot, in the order in which they first appear. */
function categoryAxis(all: X[][], labels: Labels): XAxis {
  const names = [...new Set(all.flat().map(String))];
  const slots = new Map(names.map((name, slot) => [name, slot]));
  return {
    min: -0.5,
    max: names.length - 0.5,
    ticks: names.map((name, value) => ({ value, label: labels.of(name) })),
    positions: all.map((xs) => xs.map((x) => slots.get(String(x)) ?? 0)),
    caption: "",
  };
}

/** Bars over time stand side by side in order, each under as much of its time as tells it from the others. */
function asSlots({ positions, caption }: XAxis): XAxis {
  const times = [...new Set(positions.flat())].sort((a, b) => a - b);
  const written = times.map((time) => new Date(time).toISOString().slice(0, 19).replace("T", " "));
  const from = written[0]?.slice(0, 10) === written.at(-1)?.slice(0, 10) ? 11 : 5;
  const allEndWith = (end: string) => written.every((time) => time.endsWith(end));
  const [start, end] = allEndWith("00:00:00") ? [0, 10] : [from, allEndWith(":00") ? 16 : 19];
  return {
    min: -0.5,
    max: times.length - 0.5,
    ticks: written.map((time, value) => ({ value, label: time.slice(start, end) })),
    positions: positions.map((each) => each.map((time) => times.indexOf(time))),
    caption,
  };
}

/** Reads the x values as times if they all are, else as numbers, else as labels. */
export function xAxisOf({ kind, series }: Chart, labels: Labels, timezone: string): XAxis {
  const all = series.map(({ points }) => points.map(([x]) => x));
  if (kind === "line")
    return datedAxis(all, timezone) ?? timeOfDayAxis(all) ?? numberAxis(all) ?? categoryAxis(all, labels);
  const bars = new Set(all.flat().map(String)).size * series.length;
  if (bars > MOST_BARS) throw new Error(`That is ${bars} bars, and ${MOST_BARS} fit. Group them, or draw lines.`);
  const dated = datedAxis(all, timezone);
  const axis = dated ? asSlots(dated) : categoryAxis(all, labels);
  if (axis.positions.some((slots) => new Set(slots).size < slots.length))
    throw new Error("A series has two bars at the same x. Add them up, or tell them apart.");
  return axis;
}
