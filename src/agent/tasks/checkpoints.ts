import { finished } from "../calls.ts";
import { MOST_INNER_CALLS, openInnerCall } from "../inner-calls.ts";
import type { Event } from "../log/events.ts";
import type { Call } from "../log/state.ts";
import { commit, type TaskContext } from "../runtime.ts";
import { peerQuestion } from "../tools/control.ts";
import type { Later, Tool, ToolContext } from "../tools/tool.ts";
import { waitForPeer } from "../waits.ts";

export const saver =
  (context: TaskContext, call: Call, { peer = call.name, resume }: Tool): ToolContext["save"] =>
  async (checkpoint) => {
    await commit(context, { type: "call.saved", call: call.id, peer, checkpoint, resumable: resume && true });
  };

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
