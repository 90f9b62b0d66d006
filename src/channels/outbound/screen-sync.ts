import { setMaxListeners } from "node:events";
import type { Logger } from "pino";
import type { Run } from "../../agent/log/state.ts";
import { waitAtMost } from "../../base/deadline.ts";
import { randomId } from "../../base/ids.ts";
import { platformOf } from "../../base/place.ts";
import type { Queue } from "../../scheduler/scheduler.ts";
import type { SessionBus } from "../../sessions/bus.ts";
import type { Session } from "../../sessions/session.ts";
import { asStoreFault } from "../../sessions/store-fault.ts";
import type { Records } from "../../store/log.ts";
import { MessageWriter, type MessageWriterDeps } from "./message-writer.ts";
import type { PacedAdapter } from "./paced-adapter.ts";
import { Recovery, type RecoveryParts } from "./recovery.ts";
import { type Screen, takeOver } from "./screen.ts";
import { ScreenRecord } from "./screen-record.ts";
import { SyncSignals } from "./sync-signals.ts";
import { ThreadSync } from "./thread-sync.ts";
import { Views } from "./views/views.ts";

// Time for a call that is under way at the end to come back and be recorded.
const LAST_CALL_MS = 300;

export interface ScreenSyncDeps extends MessageWriterDeps, RecoveryParts {
  screens: Records<Screen>;
  pacedAdapters: ReadonlyMap<string, PacedAdapter>;
  paints: Queue;
  sessionBus: SessionBus;
  log: Logger;
}

/**
 * Keeps a canvas for each session that has something to show. News from the bus makes it quick; the wake that every
 * runner leaves behind makes it certain.
 */
export class ScreenSync {
  readonly #id = randomId();
  readonly #syncs = new Map<string, { signals: SyncSignals; painting: Promise<void> }>();
  readonly #closing = new AbortController();
  #stopListening: (() => void)[] = [];

  constructor(private readonly parts: ScreenSyncDeps) {
    setMaxListeners(0, this.#closing.signal);
  }

  async start(): Promise<void> {
    const { sessionBus, paints } = this.parts;
    this.#stopListening = await Promise.all([
      sessionBus.listen("changed", ({ session }) => this.#syncOf(session).signals.touch()),
      sessionBus.listen("draft", (piece) => this.#syncOf(piece.session).signals.write(piece)),
    ]);
    await paints.serve((session) => this.converge(session));
  }

  /** Resolves once the screen shows all that the session's log holds now. */
  async converge(session: string): Promise<void> {
    while (!this.#closing.signal.aborted) {
      const { signals, painting } = this.#syncOf(session);
      // A canvas that was just leaving ends without an answer.
      if (await Promise.race([signals.convergence(), painting])) return;
    }
    throw new Error("The gateway closed before the screen caught up.");
  }

  /** Whether pages of an ended run's answer are still to come, which a stop would leave out. */
  async isPosting(session: Session, run: Run): Promise<boolean> {
    const pacedAdapter = this.parts.pacedAdapters.get(platformOf(session.place.channel));
    if (!pacedAdapter || run.silencedBy || run.deleted) return false;
    const screen = takeOver(await this.parts.screens.get(session.id).catch(asStoreFault), this.#id);
    const views = new Views(pacedAdapter.adapter.limits);
    await views.prepare(session.state, undefined, screen);
    return views.hasBacklog(session.state, run, screen);
  }

  /** Gives what is owed `graceMs` to arrive. The rest stays pending for the next gateway. */
  async stop(graceMs: number): Promise<void> {
    const converging = [...this.#syncs.keys()].map((session) => this.converge(session));
    await waitAtMost(graceMs, Promise.allSettled([...converging, this.parts.paints.drain()]));
    for (const stop of this.#stopListening) stop();
    this.#closing.abort();
    const open = [...this.#syncs.values()];
    for (const { signals } of open) signals.wakeup.notify();
    await waitAtMost(Math.min(graceMs, LAST_CALL_MS), Promise.allSettled(open.map(({ painting }) => painting)));
  }

  #syncOf(session: string) {
    const known = this.#syncs.get(session);
    if (known) return known;
    const signals = new SyncSignals();
    const unfollow = this.parts.sessionBus.follow(session, () => signals.touch());
    const painting = this.#paint(session, signals).finally(() => {
      unfollow();
      this.#syncs.delete(session);
    });
    painting.then(
      // News that came while the canvas was leaving needs a new one.
      () => signals.stale && !this.#closing.signal.aborted && this.#syncOf(session).signals.touch(),
      (error) => this.parts.log.error({ session, err: error }, "a thread could not be painted"),
    );
    this.#syncs.set(session, { signals, painting });
    return { signals, painting };
  }

  async #paint(id: string, signals: SyncSignals): Promise<void> {
    const { sessions, screens, pacedAdapters } = this.parts;
    const [session, screen] = await Promise.all([sessions.open(id), screens.get(id)]);
    const pacedAdapter = session && pacedAdapters.get(platformOf(session.place.channel));
    if (!session || !pacedAdapter) {
      signals.stale = false;
      signals.converged();
      return;
    }
    const { adapter, pacer } = pacedAdapter;
    const log = this.parts.log.child({ session: id, channel: session.place.channel });
    const record = new ScreenRecord(session, takeOver(screen, this.#id), screens);
    const writer = new MessageWriter(session, record, adapter, this.parts);
    const recovery = new Recovery(session, record, adapter.limits, this.parts, log, writer, pacer);
    const views = new Views(adapter.limits);
    const closing = this.#closing.signal;
    await new ThreadSync({ session, signals, adapter, pacer, views, record, writer, recovery, log, closing }).paint();
  }
}
