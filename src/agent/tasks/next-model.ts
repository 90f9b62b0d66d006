import { pause } from "../../base/async.ts";
import { backoff } from "../../base/retry.ts";
import { plural } from "../../base/text.ts";
import type { Frame } from "../log/state.ts";
import { WAY_OUT } from "../models/failure.ts";
import { MOST_ADAPTATIONS, type Model, type ModelFailure } from "../models/model.ts";
import { commitIntent, modelNamed, modelOf, type TaskContext } from "../runtime.ts";
import { isPaused } from "./model-call.ts";

const TRIES_BEFORE_FALLBACK = 2;
/** How often the last model is tried. The waits between eight throttled tries outlast a limit per minute. */
const TRIES = { faults: 4, throttles: 8 };

const isThrottle = ({ cause }: ModelFailure) => cause === "throttle";

/** The model to call next, after the wait that the frame's failures call for. A text says why no more is tried. */
export async function nextModel(context: TaskContext, frame: Frame): Promise<Model | string> {
  const { setup, run } = context;
  const first = modelOf(setup, run, frame);
  const all = [first.name, ...first.fallback];
  // A frame that has moved to a fallback stays there.
  const left = all.slice(Math.max(0, all.indexOf(frame.model ?? ""))).map((name) => modelNamed(setup, name));
  const failures = frame.failures.filter(({ kind }) => kind !== "overflow");
  let ofThisModel: ModelFailure[] = [];
  let adaptations = 0;
  for (const failure of failures) {
    if (failure.cause === "adapted" && ++adaptations <= MOST_ADAPTATIONS) continue;
    const permanent = failure.kind === "permanent";
    if (permanent && (failure.cause !== "credit" || left.length === 1)) return failure.message;
    ofThisModel.push(failure);
    if (left.length > 1 && (permanent || ofThisModel.length >= TRIES_BEFORE_FALLBACK)) {
      left.shift();
      ofThisModel = [];
    }
  }

  const last = ofThisModel.at(-1);
  const throttles = ofThisModel.filter(isThrottle).length;
  const faults = ofThisModel.length - throttles;
  if (faults >= TRIES.faults || throttles >= TRIES.throttles) {
    // Some servers answer a history that they cannot take with a 500, which no further try will change.
    return `The model failed ${plural(failures.length, "time")}. ${last?.message}${faults >= TRIES.faults ? ` ${WAY_OUT}` : ""}`;
  }
  const model = (await firstAvailable(context, left)) ?? first;
  if (!last || last !== frame.failures.at(-1) || model !== left[0]) return model;
  // A wait that the provider stated is kept by the limiter.
  if (isThrottle(last) && last.retryAfterMs === undefined) {
    await commitIntent(context, () => [{ type: "run.waiting", reason: `Waiting for ${model.name}'s rate limit` }]);
    await pause(backoff(throttles, 1000, 30_000), context.waitSignal);
  } else await pause(backoff(ofThisModel.length, 500, 4000), context.waitSignal);
  return model;
}

/** Nobody sits out a long Retry-After while a fallback could answer. */
async function firstAvailable(context: TaskContext, models: Model[]): Promise<Model | undefined> {
  for (const model of models.slice(0, -1)) {
    if (!(await isPaused(context, model))) return model;
  }
  return models.at(-1);
}
