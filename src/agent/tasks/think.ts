import { backoff, pause } from "../../base/async.ts";
import { messageOf, SetupError } from "../../base/errors.ts";
import { digest } from "../../base/ids.ts";
import { plural } from "../../base/text.ts";
import { fitOf } from "../context/window.ts";
import { through } from "../hooks.ts";
import type { Ending } from "../log/events.ts";
import { type Frame, ROOT } from "../log/state.ts";
import type { Model, ModelRequest } from "../models/model.ts";
import { begin, commit, infoOf, modelNamed, modelOf, type TaskContext } from "../runtime.ts";
import { offeredTo, toolsOf } from "../tools/toolbox.ts";
import { compact, compactOnRequest, shouldCompact } from "./compact.ts";
import { callModel, isResting } from "./model-call.ts";
import { route } from "./route.ts";
import { transcribe } from "./transcribe.ts";

const TRIES_BEFORE_FALLBACK = 2;
const TRIES_OF_LAST_MODEL = 4;
const MOST_OVERFLOWS = 2;

/** Takes a frame one step nearer its next turn. Each call does one thing, and the log says what comes after. */
export async function think(context: TaskContext, frame: Frame): Promise<void> {
  let step: Promise<void> | undefined;
  const refusal = await through(
    context.middleware,
    "step",
    { ...infoOf(context, context.run, frame), step: frame.turns + 1 },
    () => {
      step = advance(context, frame);
      return step;
    },
  ).then(
    () => undefined,
    (error) => `A step hook failed: ${messageOf(error)}`,
  );
  if (!step) return end(context, frame, "failed", refusal ?? "A step hook did not let the run go on.");
  // The step's own faults are not the hook's, nor the hook's to swallow.
  await step;
  if (refusal) await commit(context, { type: "run.halted", reason: "failed", detail: refusal });
}

async function advance(context: TaskContext, frame: Frame): Promise<void> {
  const { run, kit } = context;
  const [audio] = run.unheardAudio;
  if (run.job.type === "compact") return compactOnRequest(context, frame, run.job);
  if (audio && frame.id === ROOT) return transcribe(context, frame, audio);
  if (kit.policy.router && !run.route && frame.id === ROOT) return route(context, frame, kit.policy.router);
  return takeTurn(context, frame);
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
  const model = await firstAvailable(context, modelsAfter(context, frame, faults));
  if (!model) return end(context, frame, "failed", `The model failed ${plural(faults, "time")}. ${last?.message}`);
  if (last?.kind === "passing") await pause(backoff(faults, 500, 4000), patience);

  const system = await systemOf(context, frame);
  if (typeof system !== "string") return end(context, frame, "failed", system.problem);
  const request = await requestOf(context, frame, system);
  const fit = fitOf(model, request, frame.conversation);
  if (fit.space <= 0) return end(context, frame, "failed", noRoom(model));
  const overflows = frame.failures.length - faults;
  if (overflows <= MOST_OVERFLOWS && shouldCompact(frame, fit)) return compact(context, frame, model, fit);
  if (fit.overflowing || frame.mustCompact) return end(context, frame, "failed", tooLong(frame, model));
  const purpose = reviewer ? "review" : member ? "member" : "answer";
  await callModel(context, { frame, purpose, model, request: { ...request, maxOutputTokens: fit.outputTokens } });
}

/** The models left to try after so many passing faults. A frame that has moved to a fallback stays there. */
function modelsAfter({ kit, run }: TaskContext, frame: Frame, faults: number): Model[] {
  const first = modelOf(kit, run, frame);
  const all = [first.name, ...first.fallback];
  const left = all.slice(Math.max(0, all.indexOf(frame.model ?? "")));
  if (faults >= (left.length - 1) * TRIES_BEFORE_FALLBACK + TRIES_OF_LAST_MODEL) return [];
  const tried = Math.min(Math.floor(faults / TRIES_BEFORE_FALLBACK), left.length - 1);
  return left.slice(tried).map((name) => modelNamed(kit, name));
}

/** Nobody sits out a long Retry-After while a fallback could answer. */
async function firstAvailable(context: TaskContext, models: Model[]): Promise<Model | undefined> {
  for (const model of models.slice(0, -1)) {
    if (!(await isResting(context, model))) return model;
  }
  return models.at(-1);
}

/** The system text, or a problem that another try would not cure. */
async function systemOf(context: TaskContext, frame: Frame): Promise<string | { problem: string }> {
  const { kit, run, journal, middleware, redactor } = context;
  const { member } = frame.role;
  let shared: string;
  try {
    shared = await kit.systemPrompt(journal.state.session);
  } catch (error) {
    if (error instanceof SetupError) return { problem: error.message };
    throw error;
  }
  const own = member ? `${shared}\n\n# Your role: ${member}\n${kit.members[member]?.prompt}` : shared;
  try {
    const written = await through(middleware, "systemPrompt", infoOf(context, run, frame), async () => own);
    if (typeof written !== "string") throw new Error("it returned no text.");
    return redactor.text(written);
  } catch (error) {
    return { problem: `A system-prompt hook failed: ${messageOf(error)}` };
  }
}

async function requestOf(context: TaskContext, frame: Frame, system: string): Promise<ModelRequest> {
  const { kit, journal } = context;
  const { conversation } = frame;
  const tools = offeredTo(frame, await toolsOf(context, frame));
  const prefix = digest(JSON.stringify([kit.versions.bot, conversation.compactions, system, tools]));
  return { system, tools, messages: conversation.messages.slice(), prefix, cacheKey: journal.state.session };
}

const noRoom = ({ name, contextWindow }: Model): string =>
  `The prompt files and tools alone fill the context window of ${name} (${plural(contextWindow, "token")}). ` +
  `Shorten the files, name some tools under disable, or raise models.${name}.contextWindow.`;

function tooLong(frame: Frame, model: Model): string {
  const why = frame.compactionFailures.at(-1);
  return (
    `This no longer fits the context window of ${model.name}${why ? `, and shortening it failed: ${why}` : "."} ` +
    "Nothing was lost. Attach long text as a file, start a new thread, or send /reset to clear what the model remembers here."
  );
}
