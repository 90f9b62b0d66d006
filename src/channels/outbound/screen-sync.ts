import { setMaxListeners } from "node:events";
import type { Logger } from "pino";
import type { Card, Run } from "../../agent/log/state.ts";
import { waitAtMost } from "../../base/deadline.ts";
import { randomId } from "../../base/ids.ts";
import { LruMap } from "../../base/lru-map.ts";
import { platformOf } from "../../base/place.ts";
import type { Queue } from "../../scheduler/scheduler.ts";
import type { SessionBus } from "../../sessions/bus.ts";
import type { Inbox } from "../../sessions/inbox.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { asStoreFault } from "../../sessions/store-fault.ts";
import type { Records } from "../../store/log.ts";
import { MessageWriter, type ReadFile } from "./message-writer.ts";
import { OpenCards } from "./open-cards.ts";
import type { PacedAdapter } from "./paced-adapter.ts";
import { Recovery } from "./recovery.ts";
import { type CardRecipients, type Screen, takeOver } from "./screen.ts";
import { ScreenRecord } from "./screen-record.ts";
import { SyncSignals } from "./sync-signals.ts";
import { ThreadSync } from "./thread-sync.ts";
import { Views } from "./views/views.ts";

/** At shutdown, a call that is under way gets this long to come back and be recorded. */
const LAST_CALL_MS = 300;
const REMEMBERED_DELETIONS = 1000;

export interface ScreenSyncDeps {
  sessions: Sessions;
  inbox: Inbox;
  readFile: ReadFile;
  recipientsOf(session: Session, card: Card): Promise<CardRecipients>;
  screens: Records<Screen>;
  pacedAdapters: ReadonlyMap<string, PacedAdapter>;
  /** The durable wakes that runners leave when a screen may be behind. The queue's stored name is "paint". */
  syncQueue: Queue;
  sessionBus: SessionBus;
  log: Logger;
  restoredAt(): number;
}

/**
 * Runs a `ThreadSync` for each session that has something to show. Updates on the bus start one at once. The bus can
 * lose them, so the durable wakes in `syncQueue` start one too.
 */
export class ScreenSync {
  readonly #id = randomId();
  readonly #syncs = new Map<string, { signals: SyncSignals; running: Promise<void> }>();
  readonly #deleted = new LruMap<true>(REMEMBERED_DELETIONS);
  readonly #closing = new AbortController();
  #stopListening: (() => void)[] = [];

  constructor(private readonly deps: ScreenSyncDeps) {
    setMaxListeners(0, this.#closing.signal);
  }

  async start(): Promise<void> {
    const { sessionBus, syncQueue } = this.deps;
    this.#stopListening = await Promise.all([
      sessionBus.listen("changed", ({ session }) => this.#syncOf(session).signals.logChanged()),
      sessionBus.listen("draft", (piece) => this.#syncOf(piece.session).signals.addToDraft(piece)),
    ]);
    await syncQueue.serve((session) => this.converge(session));
  }

  /** Resolves once the screen shows all that the session's log holds now. */
  async converge(session: string): Promise<void> {
    while (!this.#closing.signal.aborted) {
      const { signals, running } = this.#syncOf(session);
      // A sync that was just ending never answers, so the loop starts a new one.
      if (await Promise.race([signals.whenConverged(), running])) return;
    }
    throw new Error("The gateway closed before the screen caught up.");
  }

  /**
   * Has the message posted again if it is part of an open card. Only the wake need outlive a crash, because a new process
   * edits each message that may still change, and so finds those that are gone.
   */
  messageDeleted(session: string, message: string): Promise<void> {
    this.#deleted.set(`${session}:${message}`, true);
    return this.deps.syncQueue.wake(session);
  }

  /** Whether pages of an ended run's answer are still to come, which a stop would leave out. */
  async isPosting(session: Session, run: Run): Promise<boolean> {
    const pacedAdapter = this.deps.pacedAdapters.get(platformOf(session.place.channel));
    if (!pacedAdapter || run.silencedBy || run.deleted) return false;
    const screen = takeOver(await this.deps.screens.get(session.id).catch(asStoreFault), this.#id);
    const views = new Views(pacedAdapter.adapter.limits);
    await views.prepare(session.state, undefined, screen);
    return views.hasBacklog(session.state, run, screen);
  }

  /** Gives cards and answers `graceMs` to arrive. The rest stays pending for the next gateway. */
  async stop(graceMs: number): Promise<void> {
    const converging = [...this.#syncs.keys()].map((session) => this.converge(session));
    await waitAtMost(graceMs, Promise.allSettled([...converging, this.deps.syncQueue.drain()]));
    for (const stop of this.#stopListening) stop();
    this.#closing.abort();
    const open = [...this.#syncs.values()];
    for (const { signals } of open) signals.wakeup.notify();
    await waitAtMost(Math.min(graceMs, LAST_CALL_MS), Promise.allSettled(open.map(({ running }) => running)));
  }

  #syncOf(session: string) {
    const known = this.#syncs.get(session);
    if (known) return known;
    const signals = new SyncSignals();
    const unfollow = this.deps.sessionBus.follow(session, () => signals.logChanged());
    const running = this.#run(session, signals).finally(() => {
      unfollow();
      this.#syncs.delete(session);
    });
    running.then(
      // An update that came while the sync was ending needs a new sync.
      () => signals.stale && !this.#closing.signal.aborted && this.#syncOf(session).signals.logChanged(),
      (error) => this.deps.log.error({ session, err: error }, "a thread could not be synced"),
    );
    this.#syncs.set(session, { signals, running });
    return { signals, running };
  }

  async #run(id: string, signals: SyncSignals): Promise<void> {
    const { sessions, screens, pacedAdapters, inbox, readFile } = this.deps;
    const [session, screen] = await Promise.all([sessions.open(id), screens.get(id)]);
    const pacedAdapter = session && pacedAdapters.get(platformOf(session.place.channel));
    if (!session || !pacedAdapter) {
      signals.stale = false;
      signals.converged();
      return;
    }
    const { adapter, pacer } = pacedAdapter;
    const log = this.deps.log.child({ session: id, channel: session.place.channel });
    const record = new ScreenRecord(session, takeOver(screen, this.#id), screens, this.deps.restoredAt());
    const writer = new MessageWriter(session, record, adapter, sessions, readFile);
    const recovery = new Recovery({ session, record, writer, pacer, limits: adapter.limits, inbox, log });
    const openCards = new OpenCards({
      session,
      record,
      recipientsOf: this.deps.recipientsOf,
      wasDeleted: (message) => this.#deleted.get(`${id}:${message}`) === true,
      syncAt: (time) => this.deps.syncQueue.wakeAt(id, time),
    });
    const closing = this.#closing.signal;
    await new ThreadSync({ session, signals, pacedAdapter, record, writer, recovery, openCards, log, closing }).run();
  }
}
