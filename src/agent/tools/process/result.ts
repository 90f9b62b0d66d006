import { formatDuration } from "../../../base/units.ts";
import type { ToolResult } from "../tool.ts";
import type { Ran } from "./run.ts";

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
