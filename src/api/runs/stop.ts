import { participantOf, stoppableRun, stopRun } from "../../channels/inbound/stops.ts";
import type { Caller } from "../caller.ts";
import type { ApiDeps } from "../deps.ts";
import { Problem } from "../problem.ts";
import type { RunDetail } from "../shapes.ts";
import { findRun, runDetailOf } from "./read.ts";

/** As 🛑 does. A run with nothing left to stop stays as it is, so a stop can be repeated. */
export async function stopApiRun(deps: ApiDeps, caller: Caller, id: string): Promise<RunDetail> {
  const { gateway, inbox } = deps;
  const { session, run: asked, where, deleted } = await findRun(deps, caller, id);
  // The answer of a run that has ended is still posted in full.
  const run = await stoppableRun(session, asked.input, async () => false);
  if (run) {
    const actor = await participantOf(gateway, caller.id, where.channel, [run]);
    if (!actor) throw new Problem(403, "You are not allowed to stop this.");
    await stopRun(inbox, session, run, actor);
  }
  return runDetailOf(asked, where, deleted);
}
