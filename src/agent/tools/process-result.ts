import { formatDuration } from "../../base/units.ts";
import { type Capture, OutcomeUnknown, type RunResult } from "../../workspace/workspace.ts";
import { keepOutput } from "./output.ts";
import type { ToolContext, ToolResult } from "./tool.ts";

/** Kept free for the line that says how the process ended. */
const ENDING_CHARS = 80;

/** Keeps the model's share, redacted, and the whole on disk. People can follow it meanwhile. */
export const toDisk =
  (context: ToolContext, maxBytes: number): Capture =>
  (pieces) =>
    keepOutput(reported(pieces, context), context, {
      outputChars: Math.max(0, context.outputChars - ENDING_CHARS),
      maxBytes,
    });

async function* reported(pieces: AsyncIterable<string>, { progress }: ToolContext): AsyncGenerator<string> {
  for await (const piece of pieces) {
    progress?.(piece);
    yield piece;
  }
}

/** Tells the model how a process ended. */
export function resultOf({ exitCode, output, ended }: RunResult, timeoutMs: number): ToolResult {
  if (ended === "lost") throw new OutcomeUnknown(output || "(no output)");
  if (ended === "exit" && exitCode === 0) return { output: output || "(no output)" };
  const ending = {
    exit: exitCode === null ? "Killed by a signal." : `Exit code ${exitCode}.`,
    timeout: `Timed out after ${formatDuration(timeoutMs)} and was ended.`,
    stopped: "Stopped before it finished.",
    overflow: "Ended because its output passed the limit.",
  }[ended];
  return { output: `${output}${output === "" || output.endsWith("\n") ? "" : "\n"}[${ending}]`, failed: true };
}
