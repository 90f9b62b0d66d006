import { Wakeup } from "../../base/async.ts";
import type { Caller } from "../caller.ts";
import type { ApiDeps } from "../deps.ts";
import type { TimelineItem } from "../shapes.ts";
import { type FoundRun, findRun } from "./read.ts";
import { type RunEvent, RunTimeline } from "./timeline.ts";

/** The run's events whose id is above `after`, as they come. It ends with the run, or when `signal` aborts. */
export async function* followRun(
  { sessionBus, sessions }: ApiDeps,
  found: FoundRun,
  after: number,
  signal: AbortSignal,
): AsyncIterable<RunEvent> {
  const timeline = new RunTimeline(found);
  const wakeup = new Wakeup();
  const unfollow = sessionBus.follow(found.session.id, wakeup.notify);
  signal.addEventListener("abort", wakeup.notify);
  try {
    while (!signal.aborted && (await sessions.headers.get(found.session.id))) {
      for await (const event of timeline.catchUp()) {
        if (event.id > after) yield event;
        if (event.type === "status" && timeline.ended) return;
      }
      await wakeup.wait();
    }
  } finally {
    unfollow();
    signal.removeEventListener("abort", wakeup.notify);
  }
}

/** All of a run's timeline, with what came after its end. */
export async function readTimeline(deps: ApiDeps, caller: Caller, id: string): Promise<TimelineItem[]> {
  const timeline = new RunTimeline(await findRun(deps, caller, id));
  for await (const _ of timeline.catchUp());
  return [...timeline.items.values()];
}
