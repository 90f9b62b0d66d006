import assert from "node:assert/strict";
import type { Entry } from "../../src/agent/log/events.ts";
import type { State } from "../../src/agent/log/state.ts";
import { FOLLOW_UP_MS } from "./provider.ts";
import type { World } from "./world.ts";

/** The limit that the manual states. */
const MOST_PER_REQUEST = 10;

/** It goes by the entries as they were written and by the config of the time, not by the list that the fold keeps. */
export function followUpsComeOnce({ configs }: World, { state, entries }: { state: State; entries: Entry[] }): void {
  const inputs = entries.flatMap(({ at, inputs = [] }, order) => inputs.map((input) => ({ ...input, at, order })));
  const calls = [...state.calls.values()].filter(
    ({ name, result }) => name === "follow_up" && result?.outcome === "ok",
  );
  for (const { id, run, startedAt = 0 } of calls) {
    const [later, ...again] = state.runs.filter(({ job }) => job.type === "follow-up" && job.id === id);
    const stop = (jobs: string[]) =>
      inputs.find(
        (input) =>
          ["stop", "dismissal", "deletion"].includes(input.type) && "job" in input && jobs.includes(String(input.job)),
      );
    const origins = [run];
    for (const { job } of origins) if (job.type === "follow-up") origins.push(state.calls.get(job.id)?.run ?? run);
    const stopped = stop(origins.flatMap(({ input, joined }) => [input, ...joined]));
    const refused = inputs.some((input) => input.type === "unstarted" && input.call === id);
    assert(!again.length, `follow-up came twice: ${id}`);
    assert(later || stopped || refused, `follow-up never came: ${id}`);
    assert(origins.length <= MOST_PER_REQUEST, `follow-ups without end: ${id}`);
    if (!later) continue;

    const { at = 0, order = 0 } = inputs.find((input) => input.id === later.input) ?? {};
    const { closed } = configs.findLast(({ since }) => since <= at) ?? {};
    assert(at >= startedAt + FOLLOW_UP_MS, `follow-up came early: ${id}`);
    assert(!stopped || stopped.order > order, `follow-up after its stop: ${id}`);
    assert.equal(later.requester.id, run.requester.id, "follow-up changed the requester");
    assert(!closed || later.requester.id !== "chat:dee", `follow-up for someone who may not ask: ${id}`);
  }

  for (const { id, name, args, startedAt = 0, result } of state.calls.values()) {
    const isOver = name === "runbook.wait" && result?.outcome === "ok";
    assert(!isOver || result.at >= startedAt + (args as { ms: number }).ms, `wait cut short: ${id}`);
  }
}
