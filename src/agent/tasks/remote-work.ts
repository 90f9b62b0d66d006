import { messageOf } from "../../base/errors.ts";
import { finished } from "../calls.ts";
import { MOST_INNER_CALLS, openInnerCall, withdrawInnerCall } from "../inner-calls.ts";
import type { Event } from "../log/events.ts";
import type { Call } from "../log/state.ts";
import { commit, type TaskContext } from "../runtime.ts";
import { peerQuestion } from "../tools/control.ts";
import type { Later, Tool } from "../tools/tool.ts";
import { waitForPeer } from "../waits.ts";
import { inspect } from "./inspect.ts";

const CANCEL_MS = 10_000;

/** Parks a call whose work goes on at a peer. */
export function parkUntil(
  call: Call,
  { peer = call.name }: Tool,
  { checkpoint, at, status, question }: Later,
): Event[] {
  if (question && (call.inner?.length ?? 0) >= MOST_INNER_CALLS) {
    return [finished(call, "failed", `${peer} asked more than ${MOST_INNER_CALLS} questions, so it was left.`)];
  }
  const asking = question && openInnerCall(call, peer, peerQuestion.name, question);
  return [
    { type: "call.saved", call: call.id, peer, checkpoint, resumable: true },
    ...(asking ? [asking] : []),
    waitForPeer(call, at, { status, call: asking?.call }),
  ];
}

/** Ends a parked call of a run that was stopped. Its peer is told first, and after a crash it is told again. */
export async function cancelAtPeer(context: TaskContext, call: Call): Promise<void> {
  const said = await inspect(context, call)
    .then(({ tool, input, toolContext }) =>
      "run" in tool ? tool.cancel?.(input, { ...toolContext, signal: AbortSignal.timeout(CANCEL_MS) }) : undefined,
    )
    .catch((error) => `Its work could not be cancelled, and may go on: ${messageOf(error)}`);
  const output = [context.run.halt?.detail, said].filter(Boolean).join(" ");
  await commit(context, ...(call.inner ?? []).flatMap(withdrawInnerCall), finished(call, "stopped", output));
}
