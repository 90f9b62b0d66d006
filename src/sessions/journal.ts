import type { Logger } from "pino";
import type { Event } from "../agent/log/events.ts";
import type { State } from "../agent/log/state.ts";
import { type Journal, Superseded } from "../agent/runtime.ts";
import { KeyedMutex, pause, Wakeup } from "../base/async.ts";
import { backoff } from "../base/retry.ts";
import { type Session, StoreFault } from "./sessions.ts";

export interface JournalOptions {
  /** Unique to this runner. */
  writer: string;
  inherited: boolean;
  /** Stop waiting for a store that is down. */
  shutdownDeadline: AbortSignal;
  log: Logger;
  onRead(): void;
}

/** A runner's side of a session. It may write only while the last runner's entry is one that it knows. */
export class SessionJournal implements Journal {
  readonly wakeup = new Wakeup();
  readonly state: State;
  readonly #mutex = new KeyedMutex();
  #known: number | undefined;
  #written = false;

  constructor(
    private readonly session: Session,
    private readonly options: JournalOptions,
  ) {
    this.state = session.state;
    this.#known = session.lastRunner?.slot;
  }

  get inherited(): boolean {
    return this.options.inherited && !this.#written;
  }

  async sync(): Promise<void> {
    await this.persist(() => this.session.sync());
    this.#checkFence();
    this.options.onRead();
  }

  /** Commits take turns, so an entry of ours in the slot that we tried is that very commit, however the store answered. */
  commit(decide: () => Event[]): Promise<boolean> {
    const { session, options } = this;
    return this.#mutex.run(async () => {
      this.#checkFence();
      const before = this.#known;
      let tries = 0;
      await this.persist(async () => {
        // A failed write may have landed. Left unread, it would pass for the next commit, whose events would be lost.
        if (tries++) await session.sync();
        await session.append(options.writer, () => {
          this.#checkFence();
          const events = this.#known === before ? decide() : [];
          return events.length ? { events } : undefined;
        });
      });
      this.#checkFence();
      options.onRead();
      return this.#known !== before;
    });
  }

  /** Waits out a store fault, because the result of a finished call must not be dropped for one. */
  async persist<T>(work: () => Promise<T>): Promise<T> {
    const { shutdownDeadline, log } = this.options;
    for (let failures = 1; ; failures++) {
      try {
        return await work();
      } catch (error) {
        if (!(error instanceof StoreFault)) throw error;
        if (shutdownDeadline.aborted)
          throw new Superseded("The store was down when the process closed.", { cause: error });
        if (failures === 1) log.error({ err: error }, "the store failed; this run waits for it");
        await pause(backoff(failures, 50, 2000), shutdownDeadline);
      }
    }
  }

  #checkFence(): void {
    const last = this.session.lastRunner;
    if (last?.slot === this.#known) return;
    if (last?.writer !== this.options.writer) throw new Superseded("Another runner has taken over.");
    this.#known = last.slot;
    this.#written = true;
  }
}
