import { messageOf, SetupError } from "../../base/errors.ts";
import { digest } from "../../base/ids.ts";
import { plural } from "../../base/text.ts";
import { situationOf } from "../context/situation.ts";
import { fitOf } from "../context/window.ts";
import { runHooks } from "../hooks.ts";
import type { Ending } from "../log/events.ts";
import { type Frame, ROOT } from "../log/state.ts";
import { type Model, type ModelRequest, type ToolSpec, windowFixOf } from "../models/model.ts";
import { commit, commitIntent, infoOf, type TaskContext, threadModelOf } from "../runtime.ts";
import { offeredTo, policyOfRun } from "../tools/offer.ts";
import { toolsOf } from "../tools/toolbox.ts";
import { compact, compactOnRequest, shouldCompact } from "./compact.ts";
import { callModel } from "./model-call.ts";
import { nextModel } from "./next-model.ts";
import { route } from "./route.ts";
import { endAtLimit } from "./step-limits.ts";
import { transcribe } from "./transcribe.ts";
import { tellOfUnseenVideos } from "./unseen-videos.ts";
import { tellWorkspaceNews } from "./workspace-news.ts";

const MOST_OVERFLOWS = 2;

/**
 * Does the one thing that a frame needs next from a model: a transcription, routing, a compaction or its turn. What
 * follows is decided from the log again.
 */
export async function think(context: TaskContext, frame: Frame): Promise<void> {
  let step: Promise<void> | undefined;
  const refusal = await runHooks(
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
  // An error of the step itself is thrown here, even if the hook caught it.
  await step;
  if (refusal) await commit(context, { type: "run.halted", reason: "failed", detail: refusal });
}

async function advance(context: TaskContext, frame: Frame): Promise<void> {
  const { run, setup } = context;
  const audio = frame.speech?.[0] ?? (frame.id === ROOT ? run.pendingAudio[0] : undefined);
  if (run.job.type === "compact") return compactOnRequest(context, frame, run.job);
  // These kinds of job have a conversation for the model to answer.
  run.job.type satisfies "message" | "follow-up" | "runbook";
  if (audio) return transcribe(context, frame, audio);
  if (setup.policy.router && !run.route && !threadModelOf(setup, run) && frame.id === ROOT)
    return route(context, frame, setup.policy.router);
  return takeTurn(context, frame);
}

async function end(context: TaskContext, frame: Frame, reason: Ending, text: string): Promise<void> {
  await commitIntent(context, () => [{ type: "frame.ended", frame: frame.id, reason, text }]);
}

async function takeTurn(context: TaskContext, frame: Frame): Promise<void> {
  const { setup, waitSignal } = context;
  const { member, reviewer } = frame.role;
  if (member && !setup.members[member])
    return end(context, frame, "failed", `There is no agent "${member}" in this channel.`);
  const atLimit = endAtLimit(context, frame);
  if (atLimit) return void (await commitIntent(context, () => [atLimit]));
  const model = await nextModel(context, frame);
  if (typeof model === "string") return end(context, frame, "failed", model);
  await model.askWindow?.(waitSignal);
  await tellWorkspaceNews(context, frame);

  const policy = policyOfRun(context);
  const callable = await toolsOf(context, frame);
  const tools = offeredTo(frame, callable, policy, model);
  await tellOfUnseenVideos(context, frame, model, tools);
  const ofTeam = callable.filter((tool) => tool.ofTeam).map(({ name }) => name);
  const builtIn = tools.map(({ name }) => name).filter((name) => !ofTeam.includes(name));
  const system = await systemOf(context, frame, situationOf(context.header, policy, setup.workspace, builtIn));
  if (typeof system !== "string") return end(context, frame, "failed", system.problem);
  const request = requestOf(context, frame, system, tools);
  const fit = fitOf(model, request, frame.conversation);
  if (fit.space <= 0) return end(context, frame, "failed", noRoom(model));
  const overflows = frame.failures.filter(({ kind }) => kind === "overflow").length;
  if (overflows <= MOST_OVERFLOWS && shouldCompact(frame, fit)) return compact(context, frame, model, fit);
  if (fit.overflowing || frame.mustCompact) return end(context, frame, "failed", tooLong(frame, model));
  const purpose = reviewer ? "review" : member ? "member" : "answer";
  await callModel(context, {
    frame,
    purpose,
    model,
    request: { ...request, maxOutputTokens: fit.outputTokens },
    instead: () => endAtLimit(context, frame),
  });
}

/** The system text, or a problem that another try would not cure. */
async function systemOf(context: TaskContext, frame: Frame, situation: string): Promise<string | { problem: string }> {
  const { setup, run, journal, middleware, redactor } = context;
  const { member } = frame.role;
  let shared: string;
  try {
    shared = `${await setup.systemPrompt(journal.state.session)}\n\n${situation}`;
  } catch (error) {
    if (error instanceof SetupError) return { problem: error.message };
    throw error;
  }
  const own = member ? `${shared}\n\n# Your role: ${member}\n${setup.members[member]?.prompt}` : shared;
  try {
    const written = await runHooks(middleware, "systemPrompt", infoOf(context, run, frame), async () => own);
    if (typeof written !== "string") throw new Error("it returned no text.");
    return redactor.text(written);
  } catch (error) {
    return { problem: `A system-prompt hook failed: ${messageOf(error)}` };
  }
}

function requestOf(context: TaskContext, frame: Frame, system: string, tools: ToolSpec[]): ModelRequest {
  const { setup, journal } = context;
  const { conversation } = frame;
  const prefix = digest(JSON.stringify([setup.versions.bot, conversation.compactions, system, tools]));
  return { system, tools, messages: conversation.messages.slice(), prefix, cacheKey: journal.state.session };
}

const noRoom = (model: Model): string =>
  `The prompt files and tools alone fill the context window of ${model.name} (${plural(model.contextWindow, "token")}). ` +
  `Shorten the files, or name some tools under disable. ${windowFixOf(model)}`;

function tooLong(frame: Frame, model: Model): string {
  const why = frame.compactionFailures.at(-1);
  return (
    `This no longer fits the context window of ${model.name}${why ? `, and shortening it failed: ${why}` : "."} ` +
    "Nothing was lost. Attach long text as a file, start a new thread, or send /reset to clear what the model remembers here." +
    (model.askWindow ? ` ${windowFixOf(model)}` : "")
  );
}
