import { clipToFit, Labels, widthOf } from "./labels.ts";
import { formatNumber, numberScale, type Scale } from "./scales.ts";
import type { Chart } from "./tool.ts";
import { type XAxis, xAxisOf } from "./x-axis.ts";

const [WIDTH, HEIGHT, MARGIN] = [960, 540, 32];
const [TITLE_SIZE, TEXT_SIZE, LINE_HEIGHT] = [26, 16, 24];
const [INK, FAINT_INK, GRID] = ["#1b2028", "#59626e", "#e3e6ea"];
/** Mostly Okabe and Ito's palette, which colour-blind readers can tell apart. */
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#555555"];
const MOST_DOTS = 40;
const LONGEST_NAME = 280;
const LONGEST_SLANTED = 190;
const SLANT = 35;

/** The area inside the axes, and where values lie in it. */
interface Plot {
  left: number;
  right: number;
  top: number;
  bottom: number;
  xOf(value: number): number;
  yOf(value: number): number;
}

type Attributes = Record<string, string | number>;
type Series = { colour: string; points: { x: number; y: number | null }[] };

function element(name: string, attributes: Attributes, content = ""): string {
  const written = Object.entries(attributes).map(
    ([key, value]) => `${key}="${typeof value === "number" ? value.toFixed(1) : value}"`,
  );
  return `<${name} ${written.join(" ")}>${content}</${name}>`;
}

const text = (words: string, x: number, y: number, attributes: Attributes = {}) =>
  element(
    "text",
    { x, y, "font-size": TEXT_SIZE, fill: FAINT_INK, ...attributes },
    words.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`),
  );

const CENTRED = { "text-anchor": "middle" };
const RIGHT_ALIGNED = { "text-anchor": "end" };
const colourOf = (index: number) => COLOURS[index] ?? INK;

/** The title, which shrinks before it is cut, and below it the legend in as many rows as it needs. */
function heading(title: string, names: string[]): { parts: string[]; bottom: number } {
  const room = WIDTH - 2 * MARGIN;
  const size = Math.max(TEXT_SIZE + 1, Math.min(TITLE_SIZE, Math.floor(room / widthOf(title, 1))));
  const bold = { "font-size": size, fill: INK, stroke: INK, "stroke-width": 0.6 };
  let [x, y] = [MARGIN, MARGIN + 16];
  const parts = [text(clipToFit(title, size, room), x, y, bold)];
  y += LINE_HEIGHT + 8;
  for (const [index, whole] of names.entries()) {
    const name = clipToFit(whole, TEXT_SIZE, LONGEST_NAME);
    const width = 20 + widthOf(name, TEXT_SIZE);
    if (x + width > WIDTH - MARGIN) [x, y] = [MARGIN, y + LINE_HEIGHT];
    parts.push(element("rect", { x, y: y - 12, width: 13, height: 13, rx: 3, fill: colourOf(index) }));
    parts.push(text(name, x + 20, y, { fill: INK }));
    x += width + 18;
  }
  return { parts, bottom: y };
}

/** Labels that do not fit side by side are slanted, and then thinned out. */
function fitTicks({ ticks, min, max }: Scale, width: number) {
  const room = (width * ((ticks[1]?.value ?? Number.POSITIVE_INFINITY) - (ticks[0]?.value ?? 0))) / (max - min);
  const widest = Math.max(0, ...ticks.map(({ label }) => widthOf(label, TEXT_SIZE)));
  const slanted = widest + 10 > Math.min(room, width / 2) && widest > 50;
  const every = Math.max(1, Math.ceil((slanted ? 1.6 * TEXT_SIZE : widest + 10) / room));
  const shown = ticks
    .filter((_, index) => index % every === 0)
    .map(({ value, label }) => ({ value, label: slanted ? clipToFit(label, TEXT_SIZE, LONGEST_SLANTED) : label }));
  const length = Math.min(widest, LONGEST_SLANTED);
  const radians = (SLANT * Math.PI) / 180;
  return {
    shown,
    slanted,
    height: LINE_HEIGHT + (slanted ? length * Math.sin(radians) : 0),
    /** How far the first label may reach left of the axis, and the last one right of it. */
    before: slanted ? length * Math.cos(radians) - (width * -min) / (max - min) : 0,
    after: slanted || min === -0.5 ? 0 : widest / 2,
  };
}

function axes(plot: Plot, x: XAxis, ticks: ReturnType<typeof fitTicks>, y: Scale, unit: string): string[] {
  const { left, right, top, bottom, xOf, yOf } = plot;
  const line = (x1: number, y1: number, x2: number, y2: number, stroke: string) =>
    element("line", { x1, y1, x2, y2, stroke });
  const middle = (top + bottom) / 2;
  return [
    ...y.ticks.flatMap(({ value, label }) => [
      line(left, yOf(value), right, yOf(value), value === 0 ? FAINT_INK : GRID),
      text(label, left - 10, yOf(value) + 5, RIGHT_ALIGNED),
    ]),
    line(left, bottom, right, bottom, FAINT_INK),
    ...ticks.shown.flatMap(({ value, label }) => {
      const [at, below] = [xOf(value), bottom + LINE_HEIGHT];
      const slant = { ...RIGHT_ALIGNED, transform: `rotate(${-SLANT} ${at} ${below})` };
      return [line(at, bottom, at, bottom + 6, FAINT_INK), text(label, at, below, ticks.slanted ? slant : CENTRED)];
    }),
    text(x.caption, (left + right) / 2, HEIGHT - 20, CENTRED),
    text(clipToFit(unit, TEXT_SIZE, bottom - top), MARGIN + 10, middle, {
      ...CENTRED,
      transform: `rotate(-90 ${MARGIN + 10} ${middle})`,
    }),
  ];
}

function lineOf({ xOf, yOf }: Plot, { colour, points: unsorted }: Series): string[] {
  const points = unsorted.toSorted((a, b) => a.x - b.x);
  const hasValue = (index: number) => typeof points[index]?.y === "number";
  const steps = points.flatMap(({ x, y }, index) =>
    y === null ? [] : `${hasValue(index - 1) ? "L" : "M"}${xOf(x).toFixed(1)} ${yOf(y).toFixed(1)}`,
  );
  // A point between two gaps has no line, so it always gets its dot.
  const dots = points.flatMap(({ x, y }, index) =>
    y === null || (points.length > MOST_DOTS && (hasValue(index - 1) || hasValue(index + 1)))
      ? []
      : element("circle", { cx: xOf(x), cy: yOf(y), r: 3.5, fill: colour }),
  );
  const stroke = { stroke: colour, "stroke-width": points.length > 200 ? 1.5 : 2.5, "stroke-linejoin": "round" };
  return [element("path", { d: steps.join(""), fill: "none", ...stroke }), ...dots];
}

function barsOf({ xOf, yOf }: Plot, all: Series[]): string[] {
  const width = Math.min(90, ((xOf(1) - xOf(0)) * 0.76) / all.length);
  const labelOf = (y: number) => formatNumber(y, Math.abs(y) >= 1000 && Math.abs(y) < 1e6 ? 6 : 3);
  const labelled = all.every(({ points }) => points.every(({ y }) => widthOf(labelOf(y ?? 0), 13) <= width + 2));
  return all.flatMap(({ colour, points }, index) =>
    points.flatMap(({ x, y }) => {
      if (y === null) return [];
      const left = xOf(x) + (index - all.length / 2) * width;
      const [top, height] = [Math.min(yOf(y), yOf(0)), Math.abs(yOf(y) - yOf(0))];
      const bar = element("rect", { x: left + width * 0.04, y: top, width: width * 0.92, height, fill: colour });
      const value = text(labelOf(y), left + width / 2, top - 6, { ...CENTRED, "font-size": 13, fill: INK });
      return labelled ? [bar, value] : bar;
    }),
  );
}

/** The chart as SVG. `key` explains the labels that had to be drawn as numbers. */
export function drawChart(chart: Chart, timezone: string): { svg: string; key: string[] } {
  const labels = new Labels();
  const top = heading(
    labels.of(chart.title),
    chart.series.map(({ name }, index) => labels.of(name) || `Series ${index + 1}`),
  );
  const unit = labels.of(chart.unit ?? "");
  const x = xAxisOf(chart, labels, timezone);
  const series = chart.series.map(
    ({ points }, index): Series => ({
      colour: colourOf(index),
      points: points.map(([, y], at) => ({ x: x.positions[index]?.[at] ?? 0, y })),
    }),
  );
  const values = series.flatMap(({ points }) => points.flatMap(({ y }) => y ?? []));
  // Bars always start at zero. Lines do, unless that would flatten them.
  const fromZero = chart.kind === "bar" || Math.min(...values) < Math.max(...values) / 2;
  const y = numberScale(fromZero ? [0, ...values] : values);

  const besideAxis =
    MARGIN + (unit ? LINE_HEIGHT + 4 : 0) + 10 + Math.max(...y.ticks.map(({ label }) => widthOf(label, TEXT_SIZE)));
  const ticks = fitTicks(x, WIDTH - MARGIN - besideAxis);
  const [left, right] = [Math.max(besideAxis, ticks.before + 16), WIDTH - Math.max(MARGIN, ticks.after + 12)];
  const [upper, bottom] = [top.bottom + 34, HEIGHT - 24 - ticks.height - (x.caption ? LINE_HEIGHT : 0)];
  const plot: Plot = {
    left,
    right,
    top: upper,
    bottom,
    xOf: (value) => left + ((value - x.min) / (x.max - x.min)) * (right - left),
    yOf: (value) => bottom - ((value - y.min) / (y.max - y.min)) * (bottom - upper),
  };
  const parts = [
    element("rect", { width: WIDTH, height: HEIGHT, fill: "#ffffff" }),
    ...top.parts,
    ...axes(plot, x, ticks, y, unit),
    ...(chart.kind === "bar" ? barsOf(plot, series) : series.flatMap((each) => lineOf(plot, each))),
  ];
  const svg = element("svg", { xmlns: "http://www.w3.org/2000/svg", width: WIDTH, height: HEIGHT }, parts.join(""));
  return { svg, key: labels.key };
}
