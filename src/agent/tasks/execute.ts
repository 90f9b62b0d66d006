import { messageOf } from "../../base/errors.ts";
import { LOCK, type Permit } from "../../base/limiter.ts";
import { escapeMarkdown } from "../../base/markdown.ts";
import { OutcomeUnknown } from "../../workspace/workspace.ts";
import { MOST_CARDS, tooManyCards, withinLimits } from "../batch-limits.ts";
import { finished } from "../calls.ts";
import { asData } from "../context/wording.ts";
import { runHooks } from "../hooks.ts";
import { withdrawInnerCall } from "../inner-calls.ts";
import type { Event, Outcome } from "../log/events.ts";
import type { Call, Frame } from "../log/state.ts";
import { satisfies } from "../log/votes.ts";
import type { Decision } from "../permissions/effect.ts";
import { describeFreeze, isFreezable, refusalBy } from "../permissions/freeze.ts";
import { commit, commitIntent, infoOf, Superseded, type TaskContext } from "../runtime.ts";
import { WAITING_FOR_LOCK } from "../side-runs.ts";
import { keepOutput } from "../tools/output.ts";
import { type Later, type Tool, type ToolContext, ToolExtras, type ToolResult } from "../tools/tool.ts";
import { questionOf, waitForPeer, waitsForPeer } from "../waits.ts";
import { cardFor, settingsChanged } from "./approval.ts";
import { InnerCaller, innerResultOf } from "./inner-caller.ts";
import { type Inspection, inspect } from "./inspect.ts";
import { PeerMeter } from "./peer-spend.ts";
import { ProgressRecorder } from "./progress.ts";
import { cancelAtPeer, parkUntil } from "./remote-work.ts";
import { noteWorkspaceUse } from "./workspace-news.ts";

/**
 * Looks over a batch before any of it runs, to find the calls that can run together and to open its cards at once.
 * It decides nothing: each call is inspected again just before it runs.
 */
export async function lookAhead(context: TaskContext, frame: Frame): Promise<void> {
  const parallel: string[] = [];
  const cards: Event[] = [];
  const touched = new Set<string>();
  for (const call of frame.batch.filter(({ result }) => !result)) {
    try {
      const inspection = await inspect(context, call);
      const { tool, effect, decision } = inspection;
      const reads = effect.acts.every(({ kind }) => kind === "read");
      const subjects = reads && "run" in tool ? [] : effect.acts.map(({ subject }) => `${reads}:${subject}`);
      // A second edit of one file, or a second task for one member, depends on how the first ends.
      const dependent = subjects.some((subject) => touched.has(subject));
      for (const subject of subjects) touched.add(subject);
      if (dependent) continue;
      if (decision.verdict === "allow" && reads) parallel.push(call.id);
      if (decision.verdict !== "ask") continue;
      await noteWorkspaceUse(context, call, effect, false);
      cards.push(cards.length < MOST_CARDS ? await cardFor(context, call, inspection) : tooManyCards(call));
    } catch {
      // It may work once the calls before it have run; if not, it fails then.
    }
  }
  await commitIntent(context, () => [{ type: "calls.planned", frame: frame.id, parallel }, ...cards]);
}

/** Runs a call that is due, or records why it does not run. */
export async function execute(context: TaskContext, call: Call): Promise<void> {
  if (call.wait?.answer) return finishWait(context, call, call.wait.answer);
  if (waitsForPeer(call)) return context.run.halt ? cancelAtPeer(context, call) : resume(context, call);
  let authorized = await authorize(context, call);
  const key = "tool" in authorized ? authorized.tool.lock?.(authorized.input) : undefined;
  let lock: Permit | undefined;
  let result: Event[] | undefined;
  try {
    if (key !== undefined) {
      lock = await takeLock(context, key);
      if (!lock) return;
      if (lock.tookOver) await commit(context, { type: "notice.given", text: tookOver(call) });
      // The wait for the lock may have been long, so the policy and the files are checked again.
      authorized = await authorize(context, call);
    }
    if ("tool" in authorized && authorized.tool.checkUnasked && !call.approval) {
      const { tool, input, toolContext } = authorized;
      authorized = await Promise.resolve(tool.checkUnasked?.(input, toolContext)).then(
        () => authorize(context, call),
        (error) => [finished(call, "failed", messageOf(error))],
      );
    }
    const verdict = authorized;
    // An inner call may have been withdrawn meanwhile.
    if (!("tool" in verdict))
      await commitIntent(context, () => (call.result ? [] : verdict.map((event) => withinLimits(call, event))));
    // Once it has started, a command runs to its end, whatever becomes of its lock.
    else if (!lock?.lost.aborted) result = await start(context, call, verdict);
  } finally {
    await lock?.release();
  }
  // Only the release tells whether the lock was lost. The warning shares the result's entry, since the run may end there.
  const warnings: Event[] = lock?.lost.aborted ? [{ type: "notice.given", text: lostLock(call) }] : [];
  if (result) await commit(context, ...result, ...warnings);
}

/** An answer takes the way of any tool's result, so that hooks see it and a long one is clipped. */
async function finishWait(context: TaskContext, call: Call, answer: ToolResult | OutcomeUnknown): Promise<void> {
  const run = () => (answer instanceof OutcomeUnknown ? Promise.reject(answer) : Promise.resolve(answer));
  const result = await inspect(context, call).then(
    (inspection) => resultOf(context, call, { ...inspection.tool, run }, inspection),
    (error) => finished(call, "failed", messageOf(error)),
  );
  await commit(context, ...(call.inner ?? []).flatMap(withdrawInnerCall), ...[result].flat());
}

/** Has a parked call's tool look at its work at the peer. That changes nothing of ours, so it needs no intent. */
async function resume(context: TaskContext, call: Call): Promise<void> {
  const question = questionOf(call);
  // A question whose time is up closes first, so that a late answer is not taken and then dropped.
  await context.journal.commit(() => (question ? withdrawInnerCall(question) : []));
  let result: ToolResult | OutcomeUnknown;
  try {
    const { tool, input, toolContext } = await inspect(context, call);
    if (!("run" in tool && tool.resume)) throw new Error(`${call.saved?.peer} is no longer a remote agent.`);
    const asked = question && innerResultOf(question);
    result = asResult(await tool.resume(input, { ...toolContext, save: saver(context, call, tool) }, asked));
    if (result.later) return void (await commit(context, ...parkUntil(call, tool, result.later)));
  } catch (error) {
    if (error instanceof Superseded) throw error;
    // It is cancelled next if the run was stopped, and otherwise taken up after the restart.
    if (context.workSignal.aborted) return;
    result = error instanceof OutcomeUnknown ? error : { output: messageOf(error), failed: true };
  }
  await finishWait(context, call, result);
}

const asResult = (result: string | ToolResult): ToolResult =>
  typeof result === "string" ? { output: result } : result;

const saver =
  (context: TaskContext, call: Call, { peer = call.name, resume }: Tool): ToolContext["save"] =>
  async (checkpoint) => {
    await commit(context, { type: "call.saved", call: call.id, peer, checkpoint, resumable: resume && true });
  };

const tookOver = ({ name }: Call) =>
  `⚠ The last call that had the lock of this ${name} call never gave it back, so that one may still be running.`;
const lostLock = ({ name }: Call) =>
  `⚠ The bot lost the lock while a ${name} call ran, so another call with that lock may have run at the same time.`;

const denial = (call: Call, { reason, rule }: Decision): Event => ({
  type: "tool.finished",
  call: call.id,
  outcome: "denied",
  output: `Denied by policy: ${reason}${rule ? ` The rule is ${rule}.` : ""}`,
  ruling: { reason, rule },
});

/** The inspection, if the call may run now; otherwise the events that say why not. */
async function authorize(context: TaskContext, call: Call): Promise<Inspection | Event[]> {
  try {
    const inspection = await inspect(context, call);
    const { tool, input, toolContext, decision, requirements, freeze } = inspection;
    const { verdict } = decision;
    if (verdict === "deny") {
      const denied = denial(call, decision);
      // Its card now reads "Approved", which would be taken for "done".
      if (!freeze || !call.approval) return [denied];
      const why = describeFreeze(freeze, context.journal.state.timezone);
      return [
        denied,
        { type: "notice.given", text: escapeMarkdown(`❄ The approved ${call.name} call did not run. ${why}`) },
      ];
    }
    const request = call.approval?.request;
    const asks =
      (verdict === "ask" && !satisfies(call.approval, requirements)) || settingsChanged(context, call, inspection);
    if (asks) return [await cardFor(context, call, inspection)];
    if (request && request.fingerprint !== (await tool.fingerprint?.(input, toolContext))) {
      throw new Error("Not run: its file or command changed after the card was shown. Look at it again first.");
    }
    return inspection;
  } catch (error) {
    return [finished(call, "failed", messageOf(error))];
  }
}

async function takeLock(context: TaskContext, name: string): Promise<Permit | undefined> {
  const { limiter, waitSignal } = context;
  const free = await limiter.tryAcquire(`lock:${name}`, LOCK);
  if (free) return free;
  await commitIntent(context, () => [{ type: "run.waiting", reason: `${WAITING_FOR_LOCK} ${name}` }]);
  return limiter.acquire(`lock:${name}`, LOCK, waitSignal);
}

/** Gives the result to commit. There is none if the call did not start, or now waits. */
async function start(context: TaskContext, call: Call, inspection: Inspection): Promise<Event[] | undefined> {
  const { tool, input, effect, decision } = inspection;
  const started: Event = {
    type: "tool.started",
    call: call.id,
    ruling: { reason: decision.reason, rule: decision.rule },
  };
  const begin = (more: () => Event[]) =>
    commitIntent(context, () => (call.frame.interrupted || call.result ? [] : [started, ...more()]));
  if ("wait" in tool) {
    await begin(() => [withinLimits(call, tool.wait(input, call, context.journal.state, inspection.toolContext))]);
    return undefined;
  }
  if (!(await begin(() => []))) return undefined;
  await noteWorkspaceUse(context, call, effect, true);
  // Storing the intent may have waited out a store fault, and a freeze may have come meanwhile.
  const freeze = isFreezable(tool, effect) && (await context.freeze());
  if (freeze) return [denial(call, refusalBy(freeze, context.journal.state.timezone))];
  // A process that was suspended just after its intent must not act on it once another has taken over.
  await context.journal.sync();
  return resultOf(context, call, tool, inspection);
}

async function resultOf(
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

  const charged = await meter?.end();
  if (charged?.length) await commit(context, ...charged);
  if (later) return parkUntil(call, tool, later);
  // Its work may be under way at the peer, so it is cancelled there, or taken up after the restart.
  if (failed && toolContext.signal.aborted && call.saved?.resumable && !call.wait)
    return [waitForPeer(call, Date.now())];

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
  return lost ? [result, { type: "notice.given", text: lostConnection(call, other) }] : [result];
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
