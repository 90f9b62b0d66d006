import { backoff, pause } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import { digest } from "../../base/ids.ts";
import { plural } from "../../base/text.ts";
import { fitOf } from "../context/window.ts";
import { through } from "../hooks.ts";
import type { Ending } from "../log/events.ts";
import { type Frame, ROOT } from "../log/state.ts";
import type { Model, ModelRequest } from "../models/model.ts";
import { begin, infoOf, modelNamed, modelOf, Superseded, type TaskContext } from "../runtime.ts";
import { offeredTo, toolsOf } from "../tools/toolbox.ts";
import { compact, compactOnRequest, mayCompact } from "./compact.ts";
import { callModel } from "./model-call.ts";
import { route } from "./route.ts";
import { transcribe } from "./transcribe.ts";

const TRIES_BEFORE_FALLBACK = 2;
const TRIES_OF_LAST_MODEL = 4;
const MOST_OVERFLOWS = 2;

/** Takes a frame one step nearer its next turn. Each call does one thing, and the log says what comes after. */
export async function think(context: TaskContext, frame: Frame): Promise<void> {
  const { run, kit, middleware } = context;
  let reached = false;
  let refusal = "A step hook did not let the run go on.";
  await through(middleware, "step", { ...infoOf(context, run, frame), step: frame.turns + 1 }, () => {
    reached = true;
    const [audio] = run.unheardAudio;
    if (run.job.type === "compact") return compactOnRequest(context, frame, run.job);
    if (audio && frame.id === ROOT) return transcribe(context, frame, audio);
    if (kit.policy.router && !run.route && frame.id === ROOT) return route(context, frame, kit.policy.router);
    return takeTurn(context, frame);
  }).catch((error) => {
    if (reached || error instanceof Superseded) throw error;
    refusal = `A step hook failed: ${messageOf(error)}`;
  });
  if (!reached) await end(context, frame, "failed", refusal);
}

async function end(context: TaskContext, frame: Frame, reason: Ending, text: string): Promise<void> {
  await begin(context, () => [{ type: "frame.ended", frame: frame.id, reason, text }]);
}

async function takeTurn(context: TaskContext, frame: Frame): Promise<void> {
  const { kit, patience } = context;
  const { member, reviewer } = frame.role;
  if (member && !kit.members[member])
    return end(context, frame, "failed", `There is no agent "${member}" in this channel.`);
  const maxSteps = (member && kit.members[member]?.maxSteps) || kit.policy.maxSteps;
  if (frame.turns >= maxSteps) {
    const advice = frame.id === ROOT ? " Say “continue” to go on, or raise maxSteps." : "";
    return end(context, frame, "limit", `Reached the limit of ${plural(maxSteps, "step")}.${advice}`);
  }

  const last = frame.failures.at(-1);
  if (last?.kind === "permanent") return end(context, frame, "failed", last.message);
  const faults = frame.failures.filter(({ kind }) => kind === "passing").length;
  const model = modelAfter(context, frame, faults);
  if (!model) return end(context, frame, "failed", `The model failed ${plural(faults, "time")}. ${last?.message}`);
  if (last?.kind === "passing") await pause(backoff(faults, 500, 4000), patience);

  const request = await requestOf(context, frame);
  const fit = fitOf(model, request, frame.conversation);
  const overflows = frame.failures.length - faults;
  if ((fit.crowded || frame.mustCompact) && overflows <= MOST_OVERFLOWS && mayCompact(frame, fit)) {
    return compact(context, frame, model, fit);
  }
  if (fit.overflowing || frame.mustCompact) return end(context, frame, "failed", tooLong(frame, model));
  const purpose = reviewer ? "review" : member ? "member" : "answer";
  await callModel(context, { frame, purpose, model, request: { ...request, maxOutputTokens: fit.outputTokens } });
}

/** The model to try after so many passing faults. A frame that has moved to a fallback stays there. */
function modelAfter({ kit, run }: TaskContext, frame: Frame, faults: number): Model | undefined {
  const first = modelOf(kit, run, frame);
  const all = [first.name, ...first.fallback];
  const left = all.slice(Math.max(0, all.indexOf(frame.model ?? "")));
  if (faults >= (left.length - 1) * TRIES_BEFORE_FALLBACK + TRIES_OF_LAST_MODEL) return undefined;
  return modelNamed(kit, left[Math.min(Math.floor(faults / TRIES_BEFORE_FALLBACK), left.length - 1)] ?? first.name);
}

async function requestOf(context: TaskContext, frame: Frame): Promise<ModelRequest> {
  const { kit, run, journal, middleware, redactor } = context;
  const { session } = journal.state;
  const { conversation, role } = frame;
  const written = await through(middleware, "systemPrompt", infoOf(context, run, frame), async () => {
    const shared = await kit.systemPrompt(session);
    return role.member ? `${shared}\n\n# Your role: ${role.member}\n${kit.members[role.member]?.prompt}` : shared;
  });
  const system = redactor.text(written);
  const tools = offeredTo(frame, await toolsOf(context, frame));
  const prefix = digest(JSON.stringify([kit.versions.bot, conversation.compactions, system, tools]));
  return { system, tools, messages: conversation.messages.slice(), prefix, cacheKey: session };
}

function tooLong(frame: Frame, model: Model): string {
  const why = frame.compactionFailures.at(-1);
  return (
    `This no longer fits the context window of ${model.name}${why ? `, and shortening it failed: ${why}` : "."} ` +
    "Nothing was lost. Attach long text as a file, start a new thread, or send /reset to clear what the model remembers here."
  );
}
