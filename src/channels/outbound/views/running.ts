import type { Call, Run } from "../../../agent/log/state.ts";
import { isAtWork } from "../../../agent/side-runs.ts";
import { isMcpTool } from "../../../agent/tools/mcp/names.ts";
import { fence } from "../../../base/markdown.ts";
import { clip, oneLine, showInvisible } from "../../../base/text.ts";
import { formatDuration } from "../../../base/units.ts";

const MOST_LINES = 5;
const LONGEST_LINE = 120;

/** The elapsed time moves in steps that grow with it, since each step costs an edit. */
const STEPS: [untilMs: number, stepMs: number][] = [
  [2000, 1000],
  [10_000, 2000],
  [60_000, 5000],
  [600_000, 15_000],
  [Number.POSITIVE_INFINITY, 60_000],
];

/** The call that has been running longest, if it has done so for a step, and its time. */
function longestRunning(run: Run): { call: Call; ms: number } | undefined {
  if (run.end || run.parked) return undefined;
  const [call] = [...run.frames.values()]
    .flatMap(({ batch }) => batch.filter(isAtWork))
    .sort((a, b) => (a.startedAt ?? 0) - (b.startedAt ?? 0));
  const elapsed = Date.now() - (call?.startedAt ?? 0);
  const ms = elapsed - (elapsed % (STEPS.find(([until]) => elapsed < until)?.[1] ?? 1));
  return call && ms > 0 ? { call, ms } : undefined;
}

export function elapsedOf(run: Run): { tool: string; time: string } | undefined {
  const running = longestRunning(run);
  if (!running) return undefined;
  return { tool: oneLine(running.call.name, 64), time: formatDuration(running.ms).replace(".0s", "s") };
}

/** The last lines that the running command has printed, as plain text. */
export function lastLinesOf(run: Run): string[] {
  const { output = "", private: isPrivate } = longestRunning(run)?.call.progress ?? {};
  const lines = isPrivate ? [] : output.split("\n").filter((line) => line.trim());
  return lines.slice(-MOST_LINES).map((line) => clip(showInvisible(line.trimEnd()), LONGEST_LINE));
}

/** An MCP server reports in single lines, and the latest stands on its call's line. */
export function reportOf({ name, progress }: Call): string {
  const isShown = isMcpTool(name) && progress && !progress.private;
  return isShown ? clip(showInvisible(progress.output.split("\n").at(-1) ?? ""), LONGEST_LINE) : "";
}

/** Whether the call that has been running longest has its progress on its own line. */
export const reportsOnItsLine = (run: Run): boolean => isMcpTool(longestRunning(run)?.call.name ?? "");

/** The last lines as markdown, or nothing. */
export function outputBlockOf(run: Run): string {
  const lines = lastLinesOf(run);
  return lines.length ? fence(lines.join("\n")) : "";
}
