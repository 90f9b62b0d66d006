import type { Format } from "../../store/log.ts";
import type { CardRequest } from "./card-request.ts";
import type { Entry, Event } from "./events.ts";
import type { Input } from "./inputs.ts";
import type { Job } from "./job.ts";

/*
 * The fold is part of the format, because the ids of runs and cards and the keys of messages are positions in what it
 * builds. So whatever an older release would fold differently needs a higher format, even if it could parse it.
 */

/** A new kind of job, card, input or event needs a format higher than that of the last release. */
const JOB_FORMATS: Record<Job["type"], Format> = { message: 1, compact: 1, runbook: 1, "follow-up": 2 };

const CARD_FORMATS: Record<CardRequest["kind"], Format> = {
  approval: 1,
  question: 1,
  plan: 1,
  "sign-off": 1,
  budget: 1,
  offer: 1,
};

const hasNewSteps = (job: Job): boolean =>
  job.type === "runbook" &&
  job.runbooks.some(({ steps }) => steps.some(({ signOff, wait }) => wait || typeof signOff === "object"));

/** Format 1 knows nothing of who must decide, and would let any of the channel's approvers. */
function namesDeciders(event: Event): boolean {
  if (event.type === "run.started") return event.terms.selfApproval === false;
  if (event.type !== "request.opened") return false;
  const { request } = event;
  return request.kind === "offer" ? request.options.some(({ job }) => hasNewSteps(job)) : "requirements" in request;
}

function formatOfInput(input: Input): Format {
  switch (input.type) {
    case "remark":
      return input.aloud ? 2 : 1;
    case "refusal":
    case "undelivered":
    case "stop":
    case "fork":
      return 1;
    case "job": {
      if (input.whileBusy || input.aloud) return 2;
      const { job, toFetch } = input;
      const format = hasNewSteps(job) ? 2 : JOB_FORMATS[job.type];
      return format === 1 && (toFetch || (job.type === "compact" && job.forgetPending)) ? 2 : format;
    }
    case "vote":
      return input.needed || input.meets || input.requirements ? 2 : 1;
    case "answer":
      return input.requester ? 2 : 1;
    case "notice":
      return input.topic || input.voice ? 2 : 1;
    case "fetched":
    case "outcome":
    case "warning":
    case "unstarted":
    case "feedback":
    case "dismissal":
    case "deletion":
    case "erasure":
      return 2;
  }
}

const EVENT_FORMATS: Record<Event["type"], Format> = {
  "run.started": 1,
  "run.joined": 1,
  "run.waiting": 1,
  "run.parked": 1,
  "run.resumed": 1,
  "run.routed": 1,
  "run.halted": 1,
  "run.ended": 1,
  "frame.opened": 1,
  "frame.told": 1,
  "frame.informed": 2,
  "frame.ended": 1,
  "model.started": 1,
  "model.finished": 1,
  "audio.heard": 1,
  "context.compacted": 1,
  "compaction.failed": 1,
  "calls.planned": 1,
  "tool.started": 1,
  "tool.printed": 2,
  "call.opened": 2,
  "call.saved": 2,
  "call.charged": 2,
  "call.waiting": 2,
  "tool.finished": 1,
  "request.opened": 1,
  "request.closed": 1,
  "check.started": 2,
  "step.checked": 1,
  "notice.given": 1,
};

function formatOfEvent(event: Event): Format {
  if (event.type === "tool.finished" && (event.followUp || event.switched || event.traces?.speech)) return 2;
  if (event.type === "audio.heard" && event.frame) return 2;
  if (event.sideRun || ("replyBelow" in event && event.replyBelow)) return 2;
  if (namesDeciders(event)) return 2;
  if (event.type === "request.opened") return CARD_FORMATS[event.request.kind];
  return event.type === "request.closed" && event.result === "raised" ? 2 : EVENT_FORMATS[event.type];
}

/** The lowest format that reads this entry rightly, which lets an older process read as much as it can. */
export const formatOf = ({ inputs = [], events = [] }: Entry): number =>
  Math.max(1, ...inputs.map(formatOfInput), ...events.map(formatOfEvent));
