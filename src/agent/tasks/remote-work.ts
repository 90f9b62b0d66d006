import { messageOf } from "../../base/errors.ts";
import { OutcomeUnknown } from "../../workspace/workspace.ts";
import { finished } from "../calls.ts";
import { withdrawInnerCall } from "../inner-calls.ts";
import type { Call } from "../log/state.ts";
import { commit, Superseded, type TaskContext } from "../runtime.ts";
import type { ToolResult } from "../tools/tool.ts";
import { questionOf } from "../waits.ts";
import { parkUntil, saver } from "./checkpoints.ts";
import { innerResultOf } from "./inner-caller.ts";
import { inspect, toolContextOf } from "./inspect.ts";
import { asResult, finishWait } from "./run-tool.ts";

const CANCEL_MS = 10_000;

/** Has a parked call's tool look at its work at the peer. That changes nothing of ours, so it needs no intent. */
export async function resume(context: TaskContext, call: Call): Promise<void> {
  const question = questionOf(call);
  // A question whose time is up closes first, so that a late answer is not taken and then dropped.
  await context.journal.commit(() => (question ? withdrawInnerCall(question) : []));
  const inspection = await inspect(context, call).catch((err) => {
    context.log.warn({ err, call: call.id }, "a call cannot go on at its peer");
  });
  if (!(inspection && "run" in inspection.tool && inspection.tool.resume)) {
    const why = `${call.saved?.peer} was sent the task, but can no longer be used here.`;
    return endAtPeer(context, call, "failed", why);
  }
  const { tool, input, toolContext } = inspection;
  let result: ToolResult | OutcomeUnknown;
  try {
    const asked = question && innerResultOf(question);
    const save = saver(context, call, tool);
    result = asResult(await inspection.tool.resume(input, { ...toolContext, save }, asked));
    if (result.later) return void (await commit(context, ...parkUntil(call, tool, result.later)));
  } catch (error) {
    if (error instanceof Superseded) throw error;
    // It is cancelled next if the run was stopped, and otherwise taken up after the restart.
    if (context.workSignal.aborted) return;
    result = error instanceof OutcomeUnknown ? error : { output: messageOf(error), failed: true };
  }
  await finishWait(context, call, result);
}

/** Ends a parked call. Its peer is told first, even if it is disabled by now, and after a crash it is told again. */
export async function endAtPeer(
  context: TaskContext,
  call: Call,
  outcome: "stopped" | "failed",
  why: string,
): Promise<void> {
  const peer = call.saved?.peer ?? "";
  const toolContext = { ...toolContextOf(context, call, peer), signal: AbortSignal.timeout(CANCEL_MS) };
  const said =
    (await context.setup.peers[peer]?.cancel?.(toolContext)) ??
    `The config no longer says how to reach ${peer}, so the task was not cancelled, and may go on or be done.`;
  await commit(context, ...(call.inner ?? []).flatMap(withdrawInnerCall), finished(call, outcome, `${why} ${said}`));
}
