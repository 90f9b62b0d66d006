import { messageOf } from "../../base/errors.ts";
import { OutcomeUnknown } from "../../workspace/workspace.ts";
import { finished } from "../calls.ts";
import { asData } from "../context/wording.ts";
import { runHooks } from "../hooks.ts";
import { withdrawInnerCall } from "../inner-calls.ts";
import type { Event, Outcome } from "../log/events.ts";
import type { Call } from "../log/state.ts";
import { commit, infoOf, type TaskContext } from "../runtime.ts";
import { keepOutput } from "../tools/output.ts";
import { type Later, type Tool, ToolExtras, type ToolResult } from "../tools/tool.ts";
import { waitForPeer } from "../waits.ts";
import { parkUntil, saver } from "./checkpoints.ts";
import { InnerCaller } from "./inner-caller.ts";
import { type Inspection, inspect } from "./inspect.ts";
import { PeerMeter } from "./peer-spend.ts";
import { ProgressRecorder } from "./progress.ts";

export const asResult = (result: string | ToolResult): ToolResult =>
  typeof result === "string" ? { output: result } : result;

/** An answer takes the way of any tool's result, so that hooks see it and a long one is clipped. */
export async function finishWait(context: TaskContext, call: Call, answer: ToolResult | OutcomeUnknown): Promise<void> {
  const run = () => (answer instanceof OutcomeUnknown ? Promise.reject(answer) : Promise.resolve(answer));
  const result = await inspect(context, call).then(
    (inspection) => resultOf(context, call, { ...inspection.tool, run }, inspection),
    (error) => finished(call, "failed", messageOf(error)),
  );
  await commit(context, ...(call.inner ?? []).flatMap(withdrawInnerCall), ...[result].flat());
}

/** Runs a tool within its hooks, and gives the events that end or park its call. */
export async function resultOf(
  context: TaskContext,
  call: Call,
  tool: Tool,
  { input, toolContext }: Inspection,
): Promise<Event[]> {
  const { run, setup, middleware } = context;
  const info = {
    ...infoOf(context, run, call.frame),
    call: call.id,
    tool: call.name,
    args: structuredClone(call.args),
  };
  const meter = tool.peer ? new PeerMeter(context, call, tool.peer) : undefined;
  let lost = false;
  let later: Later | undefined;
  const { output, failed, ...extras } = await runHooks(middleware, "tool", info, async () => {
    if (run.halt && !call.wait) throw new Error("It did not start.");
    const recorder = new ProgressRecorder(context, call, Boolean(toolContext.restricted));
    // A hook may change or withhold a result, and output that was shown on the way would get around it.
    const progress = middleware.some((hooks) => hooks.tool && !hooks.onlyWatches) ? undefined : recorder.push;
    const inner = tool.peer ? new InnerCaller(context, call, tool.peer) : undefined;
    const forPeer = inner && {
      innerCall: inner.call,
      ask: inner.ask,
      save: saver(context, call, tool),
      spend: meter?.report,
    };
    const result = await tool
      .run(input, { ...toolContext, progress, ...forPeer })
      .then(asResult)
      .catch((error) => {
        lost = error instanceof OutcomeUnknown;
        throw error;
      })
      .finally(() => {
        recorder.stop();
        return inner?.end();
      });
    later = tool.resume && result.later;
    return result;
  })
    .then(
      (result): ToolResult => ({ ...ToolExtras.parse(result), output: String(result.output), failed: result.failed }),
    )
    .catch((error): ToolResult => ({ output: messageOf(error), failed: true }));

  // The charge shares the entry of the result, or a crash between the two would have it recovered a second time.
  const charged = (await meter?.end()) ?? [];
  if (later) return [...charged, ...parkUntil(call, tool, later)];
  // Its work may be under way at the peer, so it is cancelled there, or taken up after the restart.
  if (failed && toolContext.signal.aborted && call.saved?.resumable && !call.wait)
    return [...charged, waitForPeer(call, Date.now())];

  const kept = await keepOutput(output, toolContext, {
    outputChars: toolContext.outputChars,
    maxBytes: setup.toolOutputBytes,
  });
  const other = tool.peer ?? call.peer ?? "the workspace";
  const [outcome, preface] = lost
    ? lostOutcome(other)
    : outcomeOf(context, toolContext.signal.aborted, Boolean(failed));
  const result: Event = {
    type: "tool.finished",
    call: call.id,
    outcome,
    // The fold marks the other outcomes' output as data.
    output: (preface ? preface + asData("tool", kept) : kept) || "(no output)",
    traces: extras,
  };
  const warnings: Event[] = lost ? [{ type: "notice.given", text: lostConnection(call, other) }] : [];
  return [...charged, result, ...warnings];
}

const lostOutcome = (peer: string): [Outcome, string] => [
  "unknown",
  `Outcome unknown: the connection to ${peer} was lost, so this call may or may not have taken effect. ` +
    "It was not run again. Check the real state before you do anything more.\n",
];
const lostConnection = ({ name }: Call, peer: string) =>
  `⚠ The connection to ${peer} was lost while a ${name} call ran, so its outcome is unknown. It was not run again.`;

function outcomeOf({ run }: TaskContext, interrupted: boolean, failed: boolean): [Outcome, string] {
  if (!failed) return ["ok", ""];
  if (run.halt) return ["stopped", `${run.halt.detail} The call was cut short, and may have partly taken effect.\n`];
  if (!interrupted) return ["failed", ""];
  return [
    "unknown",
    "Outcome unknown: the bot had to end this call early. Check the real state before you do anything more.\n",
  ];
}
