import type { Logger } from "pino";
import type { Event } from "../agent/log/events.ts";
import { withReplyBelow } from "../agent/log/reply-parts.ts";
import type { State } from "../agent/log/state.ts";
import { type Journal, Superseded } from "../agent/runtime.ts";
import { KeyedMutex, Wakeup } from "../base/async.ts";
import type { Session } from "./session.ts";
import { StoreFault, waitOutStore } from "./store-fault.ts";

interface JournalDeps {
  /** Unique to this runner. */
  writer: string;
  inherited: boolean;
  /** Stop waiting for a store that is down. */
  shutdownDeadline: AbortSignal;
  log: Logger;
  onRead(): void;
}

/** A runner's side of a session. Once another runner has written to the log, every call throws Superseded. */
export class SessionJournal implements Journal {
  readonly wakeup = new Wakeup();
  readonly state: State;
  readonly #mutex = new KeyedMutex();
  /** The position of the newest runner's entry that this runner started from or wrote itself. */
  #known: number | undefined;
  #written = false;

  constructor(
    private readonly session: Session,
    private readonly deps: JournalDeps,
  ) {
    this.state = session.state;
    this.#known = session.lastRunner?.position;
  }

  get inherited(): boolean {
    return this.deps.inherited && !this.#written;
  }

  async sync(): Promise<void> {
    await this.persist(() => this.session.sync());
    this.#checkFence();
    this.deps.onRead();
  }

  /**
   * Only one commit runs at a time. So if a write reported a failure but a new entry of ours is in the log, that write
   * succeeded, and is not repeated.
   */
  commit(decide: () => Event[]): Promise<boolean> {
    const { session, deps } = this;
    return this.#mutex.run(async () => {
      this.#checkFence();
      const before = this.#known;
      await this.persist(async (failures) => {
        // A failed write may have landed. Left unread, it would pass for the next commit, whose events would be lost.
        if (failures) await session.sync();
        await session.append(deps.writer, () => {
          this.#checkFence();
          const events = this.#known === before ? decide().map(withReplyBelow) : [];
          return events.length ? { events } : undefined;
        });
      });
      this.#checkFence();
      deps.onRead();
      return this.#known !== before;
    });
  }

  /** Waits out a store fault, because the result of a finished call must not be dropped for one. */
  persist<T>(work: (failures: number) => Promise<T>): Promise<T> {
    const { shutdownDeadline, log } = this.deps;
    const attempt = (failures: number) =>
      work(failures).catch((error) => {
        if (!failures && error instanceof StoreFault)
          log.error({ err: error }, "the store failed; this run waits for it");
        throw error;
      });
    return waitOutStore(attempt, shutdownDeadline).catch((cause) => {
      throw cause instanceof StoreFault
        ? new Superseded("The store was down when the process closed.", { cause })
        : cause;
    });
  }

  #checkFence(): void {
    const last = this.session.lastRunner;
    if (last?.position === this.#known) return;
    if (last?.writer !== this.deps.writer) throw new Superseded("Another runner has taken over.");
    this.#known = last.position;
    this.#written = true;
  }
}
