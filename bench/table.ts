interface Target {
  text: string;
  holds(ours: number, other: number): boolean;
}

export interface Row {
  measure: string;
  unit: string;
  ours: number;
  /** What it is compared with. `atLeast` marks a wait that was given up. */
  other?: { name: string; value: number; atLeast?: boolean };
  target?: Target;
}

export const peer = (value: number) => ({ name: "Chat SDK", value });

export const atMost = (most: number): Target => ({ text: `≤ ${most}`, holds: (ours) => ours <= most });
export const less: Target = { text: "ratio < 1", holds: (ours, other) => ours < other };
export const ratio = (most: number): Target => ({
  text: `ratio ≤ ${most}`,
  holds: (ours, other) => ours <= other * most,
});
/** It leaves room for noise. */
export const FLAT = ratio(1.2);
export const sooner = (times: number): Target => ({
  text: `ratio ≤ 1/${times}`,
  holds: (ours, other) => ours * times <= other,
});
export const within = (ms: number): Target => ({ text: `≤ ${ms} ms more`, holds: (ours, other) => ours <= other + ms });

function figure(value: number, unit = ""): string {
  if (!Number.isFinite(value)) return "never";
  const digits = Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
  return `${value.toLocaleString("en-US", digits)} ${unit}`.trim();
}

function cells({ measure, unit, ours, other, target }: Row): string[] {
  const [above, below] = other?.atLeast ? ["> ", "< "] : ["", ""];
  const met = Number.isFinite(ours) && target?.holds(ours, other?.value ?? Number.NaN);
  return [
    measure,
    figure(ours, unit),
    other ? `${other.name}: ${above}${figure(other.value, unit)}` : "",
    other?.value ? below + figure(ours / other.value) : "",
    target?.text ?? "",
    target ? (met ? "met" : "**missed**") : "",
  ];
}

/** In markdown, aligned to read in a terminal too. */
export function table(rows: Row[]): string {
  const head = ["Measure", "Threadhand", "Compared with", "Ratio", "Target", "Result"];
  const body = rows.map(cells);
  const widths = head.map((_, column) => Math.max(...[head, ...body].map((line) => line[column].length)));
  return [head, widths.map((width) => "-".repeat(width)), ...body]
    .map((line) => `| ${line.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`)
    .join("\n");
}
