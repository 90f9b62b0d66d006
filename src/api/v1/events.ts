import type { Context } from "hono";
import type { Caller } from "../caller.ts";
import type { ApiDeps } from "../deps.ts";
import { Problem } from "../problem.ts";
import { followRun } from "../runs/follow.ts";
import { carrierOf, findRun } from "../runs/read.ts";
import { RunDetail, TimelineItem } from "../shapes.ts";
import { Streams } from "../streams.ts";

/** Whether the token or the sign-in that opened a stream of a run in this channel still holds. */
async function stillHolds(caller: Caller, identify: () => Promise<Caller>, channel: string): Promise<boolean> {
  const now = await identify().catch(() => undefined);
  return now?.id === caller.id && (now.kind === "person" || now.channels.includes(channel));
}

/** Serves a run's events as SSE. */
export function eventStreams(deps: ApiDeps) {
  const streams = new Streams(deps);

  return async (context: Context, caller: Caller, identify: () => Promise<Caller>, id: string): Promise<Response> => {
    const last = context.req.header("last-event-id") || "0";
    if (!/^\d{1,15}$/.test(last)) throw new Problem(400, "Last-Event-ID must be the id of an event of this run.");
    const found = await findRun(deps, caller, id);
    if (carrierOf(found.run).end) {
      const rest = followRun(deps, found, Number(last), new AbortController().signal)[Symbol.asyncIterator]();
      // This is how SSE tells a client not to connect again.
      if ((await rest.next()).done) return context.body(null, 204);
      await rest.return?.();
    }
    const stream = streams.open(caller);
    async function* events() {
      for await (const event of followRun(deps, found, Number(last), stream.signal)) {
        if (!(await stillHolds(caller, identify, found.where.channel))) return;
        const data = event.type === "status" ? RunDetail.parse(event.run) : TimelineItem.parse(event.item);
        yield { id: String(event.id), event: event.type, data: JSON.stringify(data) };
      }
    }
    return streams.send(context, stream, events());
  };
}
