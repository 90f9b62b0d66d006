import { messageOf } from "../../base/errors.ts";
import { LOCK, type Permit } from "../../base/limiter.ts";
import { escapeMarkdown } from "../../base/markdown.ts";
import { withinLimits } from "../batch-limits.ts";
import { finished } from "../calls.ts";
import type { Event } from "../log/events.ts";
import type { Call } from "../log/state.ts";
import { satisfies } from "../log/votes.ts";
import type { Decision } from "../permissions/effect.ts";
import { describeFreeze, isFreezable, refusalBy } from "../permissions/freeze.ts";
import { commit, commitIntent, type TaskContext } from "../runtime.ts";
import { WAITING_FOR_LOCK } from "../side-runs.ts";
import { waitsForPeer } from "../waits.ts";
import { cardFor, settingsChanged } from "./approval.ts";
import { type Inspection, inspect } from "./inspect.ts";
import { endAtPeer, resume } from "./remote-work.ts";
import { finishWait, resultOf } from "./run-tool.ts";
import { noteWorkspaceUse } from "./workspace-news.ts";

/** Runs a call that is due, or records why it does not run. */
export async function execute(context: TaskContext, call: Call): Promise<void> {
  if (call.wait?.answer) return finishWait(context, call, call.wait.answer);
  const { halt } = context.run;
  if (waitsForPeer(call)) return halt ? endAtPeer(context, call, "stopped", halt.detail) : resume(context, call);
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
  const [hasBegun] = await Promise.all([begin(() => []), noteWorkspaceUse(context, call, effect, true)]);
  if (!hasBegun) return undefined;
  // Storing the intent may have waited out a store fault, and a freeze may have come meanwhile.
  const freeze = isFreezable(tool, effect) && (await context.freeze());
  if (freeze) return [denial(call, refusalBy(freeze, context.journal.state.timezone))];
  // A process that was suspended just after its intent must not act on it once another has taken over.
  await context.journal.sync();
  return resultOf(context, call, tool, inspection);
}
