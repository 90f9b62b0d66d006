import type { Context } from "hono";
import { type SSEMessage, streamSSE } from "hono/streaming";
import type { Caller } from "./caller.ts";
import type { ApiDeps } from "./deps.ts";
import { Problem } from "./problem.ts";

const MOST_STREAMS = 100;
/** Proxies close a connection that is silent for long. */
const HEARTBEAT_MS = 15_000;
/** A stream ends after this, so that a person's rights in chat are looked up again when it resumes. */
const LONGEST_STREAM_MS = 10 * 60_000;

export interface Stream {
  /** It aborts when the stream is closed or has lasted too long. */
  signal: AbortSignal;
  /** It may be called again. */
  close(): void;
}

/** The answers that last, such as streams of events, and their limits. */
export class Streams {
  readonly #open = new Map<string, Set<Stream>>();

  constructor(private readonly deps: Pick<ApiDeps, "log">) {}

  /** Throws a Problem if the caller has too many. */
  open({ id }: Caller): Stream {
    const own = this.#open.get(id) ?? new Set();
    if (own.size >= MOST_STREAMS)
      throw new Problem(429, `You follow ${MOST_STREAMS} runs already, which is the limit. Close a stream.`);
    const closing = new AbortController();
    const deadline = setTimeout(() => stream.close(), LONGEST_STREAM_MS).unref();
    const stream: Stream = {
      signal: closing.signal,
      close() {
        clearTimeout(deadline);
        own.delete(stream);
        closing.abort();
      },
    };
    this.#open.set(id, own.add(stream));
    return stream;
  }

  /** Answers with server-sent events, and closes the stream after the last. */
  send(context: Context, { close }: Stream, events: AsyncIterable<SSEMessage>): Response {
    context.header("x-accel-buffering", "no");
    return streamSSE(context, async (sse) => {
      sse.onAbort(close);
      const heartbeat = setInterval(() => sse.write(":\n\n"), HEARTBEAT_MS);
      try {
        await sse.write(":\n\n");
        for await (const event of events) await sse.writeSSE(event);
      } catch (error) {
        this.deps.log.warn({ err: error, path: context.req.path }, "a stream of events was cut off");
      } finally {
        clearInterval(heartbeat);
        close();
      }
    });
  }
}
