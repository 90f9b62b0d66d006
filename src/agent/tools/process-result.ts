import { formatDuration } from "../../base/units.ts";
import type { Capture } from "../../workspace/local/process/capture.ts";
import type { Ran } from "../../workspace/local/process/run.ts";
import { type Keeping, keepOutput } from "./output.ts";
import type { ToolResult } from "./tool.ts";

/** Kept free for the line that says how the process ended. */
const ENDING_CHARS = 80;

/** Keeps the model's share, redacted, and the whole on disk. */
export const toDisk =
  (keeping: Keeping): Capture =>
  (pieces) =>
    keepOutput(pieces, { ...keeping, outputChars: Math.max(0, keeping.outputChars - ENDING_CHARS) });

/** Tells the model how a process ended. */
export function resultOf({ exitCode, output, ended }: Ran, timeoutMs: number): ToolResult {
  if (ended === "exit" && exitCode === 0) return { output: output || "(no output)" };
  const ending = {
    exit: exitCode === null ? "Killed by a signal." : `Exit code ${exitCode}.`,
    timeout: `Timed out after ${formatDuration(timeoutMs)} and was ended.`,
    stopped: "Stopped before it finished.",
    overflow: "Ended because its output passed the limit.",
  }[ended];
  return { output: `${output}${output === "" || output.endsWith("\n") ? "" : "\n"}[${ending}]`, failed: true };
}
