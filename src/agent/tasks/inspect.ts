import { z } from "zod";
import { messageOf } from "../../base/errors.ts";
import { outputCharsOf } from "../context/window.ts";
import { through } from "../hooks.ts";
import type { Event } from "../log/events.ts";
import { SUBMIT } from "../log/fold-turns.ts";
import { type Call, lineageOf, ROOT } from "../log/state.ts";
import { decide, suggestGrant } from "../permissions/decide.ts";
import type { Decision, Effect } from "../permissions/effect.ts";
import type { PermissionSettings } from "../permissions/settings.ts";
import { infoOf, type Kit, modelOf, type TaskContext } from "../runtime.ts";
import { askUser } from "../tools/control.ts";
import type { ToolContext } from "../tools/tool.ts";
import { type AnyTool, toolsOf } from "../tools/toolbox.ts";

const STRICTNESS: Decision["verdict"][] = ["allow", "ask", "deny"];

/** A call, checked against the tool, the world and the policy as they are now. */
export interface Inspection {
  tool: AnyTool;
  input: unknown;
  toolContext: ToolContext;
  effect: Effect;
  decision: Decision;
  /** Distinct approvers, should it ask. */
  needed: number;
}

export function inputOf(tool: Pick<AnyTool, "input">, args: unknown): unknown {
  if (typeof args === "string") throw new Error("Invalid arguments: they must be one JSON object.");
  const parsed = tool.input.safeParse(args ?? {});
  if (!parsed.success) throw new Error(`Invalid arguments:\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

export const effectOf = async (tool: Pick<AnyTool, "effect">, input: unknown, context: ToolContext): Promise<Effect> =>
  (await tool.effect?.(input, context)) ?? { acts: [{ kind: "run", subject: "" }] };

export const approvalsFor = ({ policy }: Kit, tool: Pick<AnyTool, "approvals">): number =>
  Math.max(policy.approvals, tool.approvals ?? 1);

/** The one permission path. It throws, with words for the model, if the call cannot be made at all. */
export async function inspect(context: TaskContext, call: Call, signal = context.signal): Promise<Inspection> {
  const { kit, run, journal, channel } = context;
  const { frame } = call;
  if (call.repeated)
    throw new Error("This call repeats the id of another, so it was not run. If you mean it, make a new call.");
  const tools = await toolsOf(context, frame);
  const tool = tools.find(({ name }) => name === call.name);
  if (!tool) {
    const names = tools.filter(({ onDemand }) => !onDemand).map(({ name }) => name);
    throw new Error(`Unknown tool "${call.name}". The tools here are: ${names.join(", ")}.`);
  }
  const input = inputOf(tool, call.args);

  const toolContext: ToolContext = {
    call: call.id,
    session: journal.state.session,
    channel,
    requester: run.requester,
    workspace: kit.workspace,
    signal,
    lastRead: (path) => frame.conversation.reads.get(path),
    outputChars: outputCharsOf(modelOf(kit, run, frame), frame.batch.length),
  };
  const effect = await effectOf(tool, input, toolContext);
  const needed = approvalsFor(kit, tool);
  return { tool, input, toolContext, effect, needed, decision: await judge(context, call, effect, needed) };
}

function permissionsOf({ kit, run }: TaskContext, { frame }: Call): PermissionSettings {
  const planning = run.job.type === "message" && run.job.plan && !run.frames.get(ROOT)?.told;
  if (planning || lineageOf(frame).some(({ role }) => role.reviewer))
    return { ...kit.policy, mode: "read-only", allow: [] };
  return kit.policy;
}

async function judge(context: TaskContext, call: Call, effect: Effect, needed: number): Promise<Decision> {
  const { run, journal, middleware } = context;
  if (call.name === SUBMIT && call.frame.role.output) return { verdict: "allow", reason: "It only hands in a result." };
  const settings = permissionsOf(context, call);
  const grants = needed === 1 && settings.mode !== "read-only" ? journal.state.grants : [];
  const ours = decide(settings, call.name, effect, grants);
  const info = {
    ...infoOf(context, run, call.frame),
    call: call.id,
    tool: call.name,
    args: structuredClone(call.args),
    effect,
  };
  const theirs = await through(middleware, "permission", info, async () => ({ ...ours }))
    .then(({ verdict, reason, rule }): Decision => {
      if (!STRICTNESS.includes(verdict)) throw new Error("it returned no verdict");
      return { verdict, reason: String(reason), rule };
    })
    .catch((error): Decision => ({ verdict: "deny", reason: `A permission hook failed: ${messageOf(error)}` }));
  const decision = STRICTNESS.indexOf(theirs.verdict) > STRICTNESS.indexOf(ours.verdict) ? theirs : ours;

  const needsPeople = decision.verdict === "ask" || (decision.verdict === "allow" && call.name === askUser.name);
  const unattended = settings.mode === "unattended" || (run.job.type === "message" && run.job.unattended);
  if (needsPeople && unattended) return { verdict: "deny", reason: "It needs a person, and this run is unattended." };
  if (decision.verdict === "ask" && settings.mode === "read-only") return { ...decision, verdict: "deny" };
  return decision;
}

const linesIn = (value: unknown): string[] => {
  if (typeof value === "string") return value.split(/\r?\n/);
  return typeof value === "object" && value ? Object.values(value).flatMap(linesIn) : [];
};

/**
 * Arguments are redacted before they get here. Beside other text they can still take a secret's shape, as between the
 * first and last line of a private key, and would then be missing from the card.
 */
function hidesArguments({ redactor }: TaskContext, call: Call, code: string): boolean {
  const shown = redactor.text(code);
  return shown !== code && linesIn(call.args).some((line) => !shown.includes(line) && code.includes(line));
}

/** The card for a call that must ask. */
export async function cardFor(context: TaskContext, call: Call, inspection: Inspection): Promise<Event> {
  const { tool, input, toolContext, effect, decision, needed } = inspection;
  // The fingerprint comes first, so that a change made while the preview is drawn counts as a change.
  const fingerprint = await tool.fingerprint?.(input, toolContext);
  const preview = (await tool.preview?.(input, toolContext)) ?? {
    title: `Call ${tool.name}`,
    code: JSON.stringify(input, null, 2),
    language: "json",
  };
  if (hidesArguments(context, call, preview.code)) {
    throw new Error("Not run: part of it looks like a secret, so a card could not show all that it would do.");
  }
  const grantable = needed === 1 && !call.frame.fixed;
  const grant = grantable ? suggestGrant(context.kit.policy, tool.name, effect) : undefined;
  const expiresAt = Date.now() + context.kit.policy.approvalTimeout;
  return {
    type: "request.opened",
    request: {
      kind: "approval",
      call: call.id,
      preview,
      reason: decision.rule ? `${decision.reason} The rule is ${decision.rule}.` : decision.reason,
      needed,
      fingerprint,
      grant,
      expiresAt,
    },
  };
}
