import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import type { Caller } from "../caller.ts";
import type { ApiDeps } from "../deps.ts";
import { Problem } from "../problem.ts";
import { followRun } from "../runs/follow.ts";
import { carrierOf, findRun } from "../runs/read.ts";
import { RunDetail, TimelineItem } from "../shapes.ts";

const MOST_STREAMS = 100;
/** Proxies close a connection that is silent for long. */
const HEARTBEAT_MS = 15_000;
/** A stream ends after this, so that a person's rights in chat are looked up again when it resumes. */
const LONGEST_STREAM_MS = 10 * 60_000;

/** Whether the token or the sign-in that opened a stream of a run in this channel still holds. */
async function stillHolds(caller: Caller, identify: () => Promise<Caller>, channel: string): Promise<boolean> {
  const now = await identify().catch(() => undefined);
  return now?.id === caller.id && (now.kind === "person" || now.channels.includes(channel));
}

/** Serves a run's events as SSE. */
export function eventStreams(deps: ApiDeps) {
  const open = new Map<string, number>();
  const count = (caller: string, change: number) => open.set(caller, (open.get(caller) ?? 0) + change);

  return async (context: Context, caller: Caller, identify: () => Promise<Caller>, id: string): Promise<Response> => {
    const last = context.req.header("last-event-id") || "0";
    if (!/^\d{1,15}$/.test(last)) throw new Problem(400, "Last-Event-ID must be the id of an event of this run.");
    const found = await findRun(deps, caller, id);
    const leaving = new AbortController();
    const events = () => followRun(deps, found, Number(last), leaving.signal)[Symbol.asyncIterator]();
    if (carrierOf(found.run).end) {
      const rest = events();
      // This is how SSE tells a client not to connect again.
      if ((await rest.next()).done) return context.body(null, 204);
      await rest.return?.();
    }
    if ((open.get(caller.id) ?? 0) >= MOST_STREAMS)
      throw new Problem(429, `You follow ${MOST_STREAMS} runs already, which is the limit. Close a stream.`);

    context.header("x-accel-buffering", "no");
    return streamSSE(context, async (stream) => {
      count(caller.id, 1);
      stream.onAbort(() => leaving.abort());
      const heartbeat = setInterval(() => stream.write(":\n\n"), HEARTBEAT_MS);
      const deadline = setTimeout(() => leaving.abort(), LONGEST_STREAM_MS);
      try {
        await stream.write(":\n\n");
        for await (const event of { [Symbol.asyncIterator]: events }) {
          if (!(await stillHolds(caller, identify, found.where.channel))) break;
          const data = event.type === "status" ? RunDetail.parse(event.run) : TimelineItem.parse(event.item);
          await stream.writeSSE({ id: String(event.id), event: event.type, data: JSON.stringify(data) });
        }
      } catch (error) {
        deps.log.warn({ err: error, run: id }, "a stream of events was cut off");
      } finally {
        clearInterval(heartbeat);
        clearTimeout(deadline);
        count(caller.id, -1);
      }
    });
  };
}
