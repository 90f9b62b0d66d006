import { Wakeup } from "../../base/async.ts";
import type { Caller } from "../caller.ts";
import type { ApiDeps } from "../deps.ts";
import type { TimelineItem } from "../shapes.ts";
import { type FoundRun, findRun } from "./read.ts";
import { type RunEvent, RunTimeline } from "./timeline.ts";

/** Yields at once, and then whenever the session's log may have grown. It ends with the session, or when `signal` aborts. */
export async function* changesOf({ sessionBus, sessions }: ApiDeps, session: string, signal: AbortSignal) {
  const wakeup = new Wakeup();
  const unfollow = sessionBus.follow(session, wakeup.notify);
  signal.addEventListener("abort", wakeup.notify);
  try {
    while (!signal.aborted && (await sessions.headers.get(session))) {
      yield;
      await wakeup.wait();
    }
  } finally {
    unfollow();
    signal.removeEventListener("abort", wakeup.notify);
  }
}

/** The run's events whose id is above `after`, as they come. It ends with the run, or when `signal` aborts. */
export async function* followRun(
  deps: ApiDeps,
  found: FoundRun,
  after: number,
  signal: AbortSignal,
): AsyncIterable<RunEvent> {
  const timeline = new RunTimeline(found);
  for await (const _ of changesOf(deps, found.session.id, signal)) {
    for await (const event of timeline.catchUp()) {
      if (event.id > after) yield event;
      if (event.type === "status" && timeline.ended) return;
    }
  }
}

/** All of a run's timeline, with what came after its end. */
export async function readTimeline(deps: ApiDeps, caller: Caller, id: string): Promise<TimelineItem[]> {
  const timeline = new RunTimeline(await findRun(deps, caller, id));
  for await (const _ of timeline.catchUp());
  return [...timeline.items.values()];
}
