import type { Entry, Event } from "./events.ts";
import type { Input } from "./inputs.ts";

/*
 * The fold is part of the format, because the ids of runs and cards and the keys of messages are positions in what it
 * builds. So whatever an older release would fold differently needs a higher format, even if it could parse it.
 */

function formatOfInput(input: Input): number {
  switch (input.type) {
    case "remark":
    case "refusal":
    case "undelivered":
    case "stop":
    case "fork":
      return 1;
    case "job":
      return input.toFetch || (input.job.type === "compact" && input.job.forgetPending) ? 2 : 1;
    case "vote":
      return input.needed ? 2 : 1;
    case "answer":
      return input.requester ? 2 : 1;
    case "notice":
      return input.topic ? 2 : 1;
    case "fetched":
    case "dismissal":
    case "deletion":
      return 2;
  }
}

/** Every event is listed, so that a new one does not compile without a format. */
const EVENT_FORMATS: Record<Event["type"], number> = {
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
  "frame.ended": 1,
  "model.started": 1,
  "model.finished": 1,
  "audio.heard": 1,
  "context.compacted": 1,
  "compaction.failed": 1,
  "calls.planned": 1,
  "tool.started": 1,
  "tool.finished": 1,
  "request.opened": 1,
  "request.closed": 1,
  "check.started": 2,
  "step.checked": 1,
  "notice.given": 1,
};

const formatOfEvent = (event: Event): number =>
  event.type === "request.closed" && event.result === "raised" ? 2 : EVENT_FORMATS[event.type];

/** The lowest format that reads this entry rightly, which lets an older process read as much as it can. */
export const formatOf = ({ inputs = [], events = [] }: Entry): number =>
  Math.max(1, ...inputs.map(formatOfInput), ...events.map(formatOfEvent));
