import type { Logger } from "pino";
import { batches, pause } from "../../base/async.ts";
import type { Place } from "../../base/place.ts";
import { backoff, retry } from "../../base/retry.ts";
import type { Sessions } from "../sessions.ts";
import { type SessionIndex, skipUnreadable } from "./session-index.ts";
import type { ThreadFacts } from "./summary.ts";

const AT_ONCE = 8;
/** After each batch it rests this many times as long as the batch took, so that runs keep most of the machine. */
const REST = 3;

interface BackfillDeps {
  sessions: Sessions;
  index: SessionIndex;
  log: Logger;
  factsOf(place: Place): ThreadFacts;
}

/** Indexes the sessions that were stored before the index existed. After a stop or a crash it skips those that it has. */
export class Backfill {
  readonly #stopping = new AbortController();
  #running: Promise<unknown> | undefined;

  constructor(private readonly deps: BackfillDeps) {}

  /** Returns at once. */
  start(): void {
    const { signal } = this.#stopping;
    const delayAfter = (error: unknown, failures: number) => {
      if (!signal.aborted) this.deps.log.warn({ err: error }, "indexing older threads failed, and will be tried again");
      return backoff(failures, 1000, 60_000);
    };
    this.#running = retry(() => this.run(REST), delayAfter, signal).catch(() => {});
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#running;
  }

  /** Resolves with the number of sessions that it has looked at. */
  async run(rest: number): Promise<number> {
    const { sessions, index, log } = this.deps;
    const { signal } = this.#stopping;
    if ((await index.build.get("sessions"))?.done) return 0;
    await index.build.set("sessions", { done: false });
    let count = 0;
    for await (const ids of batches(sessions.headers.ids(), AT_ONCE)) {
      signal.throwIfAborted();
      if (!count) log.info("indexing older threads in the background");
      const began = performance.now();
      await Promise.all(ids.map((id) => this.#add(id).catch(skipUnreadable)));
      count += ids.length;
      await pause((performance.now() - began) * rest, signal);
    }
    await index.build.set("sessions", { done: true });
    if (count) log.info({ threads: count }, "indexed older threads");
    return count;
  }

  async #add(id: string): Promise<void> {
    const { sessions, index, factsOf } = this.deps;
    const summary = await index.summaries.get(id);
    // A session that was written to since the upgrade has a summary, but perhaps not the facts.
    if (summary && (summary.link || !factsOf(summary).link)) return;
    const session = await sessions.read(id);
    if (session) await index.update(session, factsOf(session.place));
  }
}
