import { z } from "zod";
import { messageOf } from "../../base/errors.ts";
import { canonicalJson, digest } from "../../base/ids.ts";
import { MARK } from "../../base/redact.ts";
import { outputCharsOf } from "../context/window.ts";
import { runHooks } from "../hooks.ts";
import { SUBMIT } from "../log/fold-turns.ts";
import { optionsOf } from "../log/job.ts";
import { type Call, isPlanning, lineageOf } from "../log/state.ts";
import { decide, isRestricted } from "../permissions/decide.ts";
import type { Decision, Effect } from "../permissions/effect.ts";
import { type Freeze, isFreezable, refusalBy } from "../permissions/freeze.ts";
import { requirementsOfCall, withGateOf } from "../permissions/gates.ts";
import type { Requirement } from "../permissions/requirements.ts";
import type { PermissionSettings } from "../permissions/settings.ts";
import { type AgentSetup, infoOf, modelOf, type TaskContext } from "../runtime.ts";
import { asSideRun } from "../side-runs.ts";
import { askUser, todo } from "../tools/control.ts";
import type { ToolContext } from "../tools/tool.ts";
import { type AnyTool, mayUse, toolsOf } from "../tools/toolbox.ts";
import { grantsUnder, isGrantable } from "./approval.ts";
import { toolOfInnerCall } from "./inner-caller.ts";

const STRICTNESS: Decision["verdict"][] = ["allow", "ask", "deny"];

/** These tools only pass their arguments on to a person or a model, so the mark of a redacted secret does no harm. */
const ONLY_SHOWN = [askUser.name, todo.name, "delegate", SUBMIT];

const CUT_OFF =
  "Not run: your reply was cut off at the output limit before these arguments were complete. " +
  "Send less in one call; write a long file in several parts.";
const HOLDS_MARK =
  `Not run: its arguments hold a secret, or the mark ${MARK} that stands for one, and the mark would be written, run or searched for ` +
  "in the secret's place. To change a file that holds a secret, use edit_file on other lines. To use a secret, " +
  "have the command read it from its file or variable. For an example, write a placeholder such as YOUR_TOKEN.";

/** A call, checked against the tool, the world and the policy as they are now. */
export interface Inspection {
  tool: AnyTool;
  input: unknown;
  toolContext: ToolContext;
  effect: Effect;
  decision: Decision;
  /** Who must approve if the verdict is "ask". */
  requirements: Requirement[];
  /** A digest of the settings that decide what it does. Approvals and grants hold only while that stays the same. */
  settings: string;
  /** The freeze that refuses it, if that is the reason. */
  freeze?: Freeze;
}

export async function inputOf(tool: Pick<AnyTool, "input">, args: unknown): Promise<unknown> {
  if (typeof args === "string") throw new Error("Invalid arguments: they must be one JSON object.");
  const parsed = await tool.input.safeParseAsync(args ?? {});
  if (!parsed.success) throw new Error(`Invalid arguments:\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

export const effectOf = async (tool: Pick<AnyTool, "effect">, input: unknown, context: ToolContext): Promise<Effect> =>
  (await tool.effect?.(input, context)) ?? { acts: [{ kind: "run", subject: "" }] };

async function toolNamedBy(context: TaskContext, call: Call): Promise<AnyTool> {
  if (call.caller) {
    const tool = toolOfInnerCall(call);
    if (!tool) throw new Error(`Not run: ${call.peer} no longer waits for it.`);
    const disabled = context.setup.policy.disable.find((name) => name === call.peer || name === call.caller?.name);
    if (disabled) throw new Error(`Not run: ${disabled} is disabled here.`);
    if (tool.name === askUser.name || mayUse(context.setup, call.frame, tool)) return tool;
    throw new Error(`Not run: ${call.name} is disabled here.`);
  }
  const tools = await toolsOf(context, call.frame);
  const tool = tools.find(({ name }) => name === call.name);
  if (tool) return tool;
  const names = tools.filter(({ onDemand }) => !onDemand).map(({ name }) => name);
  throw new Error(`Unknown tool "${call.name}". The tools here are: ${names.join(", ")}.`);
}

export function toolContextOf(context: TaskContext, call: Call, peer?: string): ToolContext {
  const { setup, run, journal, channel, workSignal: signal } = context;
  const { frame } = call;
  return {
    call: call.id,
    session: journal.state.session,
    channel,
    requester: run.requester,
    timezone: journal.state.timezone,
    approvers: call.approval?.settlement?.result === "approved" ? call.approval.settlement.by : [],
    threadLink: context.header?.link,
    workspace: setup.workspace,
    redactor: context.redactor,
    signal,
    lastRead: (path) => frame.conversation.reads.get(path),
    outputChars: outputCharsOf(modelOf(setup, run, frame), frame.batch.length),
    ...(peer && {
      checkpoint: call.saved?.checkpoint,
      earlierCheckpoint: () =>
        [...journal.state.calls.values()].findLast((other) => other !== call && other.saved?.peer === peer)?.saved
          ?.checkpoint,
    }),
  };
}

/** Every call is judged here. It throws, with words for the model, if the call cannot be made at all. */
export async function inspect(context: TaskContext, call: Call): Promise<Inspection> {
  const { setup, journal } = context;
  const { frame } = call;
  if (call.repeated)
    throw new Error("This call repeats the id of another, so it was not run. If you mean it, make a new call.");
  const named = await toolNamedBy(context, call);
  if (typeof call.args === "string" && frame.truncated) throw new Error(CUT_OFF);
  const input = await inputOf(named, call.args);
  const tool = ("standIn" in named && named.standIn?.(input)) || named;

  const toolContext = toolContextOf(context, call, tool.peer);
  const effect = await effectOf(tool, input, toolContext);
  toolContext.restricted = isRestricted(setup.policy, effect);
  if (!ONLY_SHOWN.includes(tool.name) && JSON.stringify(call.args ?? "").includes(MARK)) throw new Error(HOLDS_MARK);
  const requirements = requirementsOfCall(setup.policy, tool, effect);
  const settings = await settingsOf(setup, tool);
  const grants = isGrantable(requirements) ? grantsUnder(context, { tool, settings }) : [];
  const decision = await judge(context, call, tool, effect, grants);
  // The freeze is read last, since a hook may take its time.
  const freeze = decision.verdict !== "deny" && isFreezable(tool, effect) ? await context.freeze() : undefined;
  const inspection = { tool, input, toolContext, effect, requirements, settings, decision };
  return freeze ? { ...inspection, decision: refusalBy(freeze, journal.state.timezone), freeze } : inspection;
}

async function settingsOf({ workspace, policy }: AgentSetup, tool: AnyTool): Promise<string> {
  // The real path, since a workspace may be a link that now leads elsewhere.
  return digest(canonicalJson([tool.settings, await workspace.identity(), policy.sandbox, policy.network]));
}

function permissionsOf({ setup, run }: TaskContext, { frame }: Call): PermissionSettings {
  if (isPlanning(run) || lineageOf(frame).some(({ role }) => role.reviewer))
    return { ...setup.policy, mode: "read-only", allow: [] };
  return setup.policy;
}

async function judge(
  context: TaskContext,
  call: Call,
  tool: AnyTool,
  effect: Effect,
  grants: string[],
): Promise<Decision> {
  const { run, middleware } = context;
  if (call.name === SUBMIT && call.frame.role.output) return { verdict: "allow", reason: "It only hands in a result." };
  const settings = withGateOf(permissionsOf(context, call), tool);
  const ours = decide(settings, call.name, effect, settings.mode === "read-only" ? [] : grants);
  const info = {
    ...infoOf(context, run, call.frame),
    call: call.id,
    tool: call.name,
    args: structuredClone(call.args),
    effect,
  };
  const theirs = await runHooks(middleware, "permission", info, async () => ({ ...ours }))
    .then(({ verdict, reason, rule }): Decision => {
      if (!STRICTNESS.includes(verdict)) throw new Error("it returned no verdict");
      return { verdict, reason: String(reason), rule };
    })
    .catch((error): Decision => ({ verdict: "deny", reason: `A permission hook failed: ${messageOf(error)}` }));
  const decision = STRICTNESS.indexOf(theirs.verdict) > STRICTNESS.indexOf(ours.verdict) ? theirs : ours;

  if (run.side) return asSideRun(decision, effect, tool);
  const needsPeople = decision.verdict === "ask" || (decision.verdict === "allow" && call.name === askUser.name);
  const unattended = settings.mode === "unattended" || optionsOf(run.job).unattended;
  if (needsPeople && unattended) return { verdict: "deny", reason: "It needs a person, and this run is unattended." };
  if (decision.verdict === "ask" && settings.mode === "read-only") return { ...decision, verdict: "deny" };
  return decision;
}
