import { setMaxListeners } from "node:events";
import { pause } from "../../base/async.ts";
import { waitAtMost } from "../../base/deadline.ts";
import type { Queue } from "../../scheduler/scheduler.ts";
import type { Watcher } from "../session.ts";
import type { Sessions } from "../sessions.ts";
import { type SessionIndex, skipUnreadable } from "./session-index.ts";

/** A run that is over sooner is indexed only once, and nothing is indexed while its first words are awaited. */
const LISTED_AFTER_MS = 5000;
const CATCH_UP = { mostMs: 250, everyMs: 10 };
const DELAY_MS = 250;
const STOP_MS = 1000;

/**
 * When the index is updated: by a durable wake, which a runner leaves as it lets a session go and the inbox leaves with a
 * remark. So every entry is followed by an update, also across a crash, and no run waits for one.
 */
export class IndexUpdates {
  readonly #timers = new Map<string, NodeJS.Timeout>();
  #stopped = false;

  #readers = 0;
  #hurry = new AbortController();

  constructor(
    private readonly queue: Queue,
    /** The embedded store's writes block the process, so there an update first lets the answer reach the screen. */
    private readonly embedded: boolean,
  ) {}

  /** As `Queue.wake`. */
  wake(session: string, change?: () => Promise<void>): Promise<void> {
    clearTimeout(this.#timers.get(session));
    this.#timers.delete(session);
    return this.queue.wake(session, change);
  }

  /** Lists a session whose runner is still at work. If this wake is lost, the one that the runner leaves makes up for it. */
  readonly watch: Watcher = ({ events = [] }, { id }) => {
    const opensCard = events.some(({ type }) => type === "request.opened");
    const starts = events.some(({ type }) => type === "run.started") && !this.#timers.has(id);
    if (this.#stopped || !(opensCard || starts)) return;
    clearTimeout(this.#timers.get(id));
    this.#timers.set(id, setTimeout(() => this.wake(id).catch(() => {}), opensCard ? 0 : LISTED_AFTER_MS).unref());
  };

  /** Lets a reader see what was just said or opened. It gives up soon, since a busy bot always has an update due. */
  readonly caughtUp = async (): Promise<void> => {
    const deadline = Date.now() + CATCH_UP.mostMs;
    this.#readers++;
    this.#hurry.abort();
    try {
      while ((await this.queue.depth()) > 0 && Date.now() < deadline) await pause(CATCH_UP.everyMs);
    } finally {
      if (--this.#readers === 0 && !this.#stopped) this.#hurry = new AbortController();
    }
  };

  serve(sessions: Sessions, index: SessionIndex): Promise<void> {
    const update = async (id: string) => {
      setMaxListeners(0, this.#hurry.signal);
      if (this.embedded) await pause(DELAY_MS, this.#hurry.signal);
      const session = await sessions.open(id);
      if (session) await index.update(session);
    };
    return this.queue.serve((id) => update(id).catch(skipUnreadable));
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#hurry.abort();
    for (const timer of this.#timers.values()) clearTimeout(timer);
    await waitAtMost(STOP_MS, this.queue.drain());
  }
}
