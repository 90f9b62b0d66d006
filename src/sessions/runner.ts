import type { Logger } from "pino";
import { HEAD_START_MS } from "../agent/head-start.ts";
import type { Middleware } from "../agent/hooks.ts";
import { openOffers, startedRuns, unfinishedRuns } from "../agent/log/state.ts";
import { drive } from "../agent/loop.ts";
import type { Meter } from "../agent/meter.ts";
import { deadlineOf } from "../agent/next.ts";
import type { FreezeLog } from "../agent/permissions/freeze.ts";
import { type AgentSetup, Superseded } from "../agent/runtime.ts";
import { callsForGateway } from "../agent/waits.ts";
import type { AuditTrail } from "../audit/trail.ts";
import { pause } from "../base/async.ts";
import { waitAtMost } from "../base/deadline.ts";
import { randomId } from "../base/ids.ts";
import type { Limiter } from "../base/limiter.ts";
import type { Place } from "../base/place.ts";
import type { Redactor } from "../base/redact.ts";
import type { Queue } from "../scheduler/scheduler.ts";
import type { SessionBus } from "./bus.ts";
import { SessionJournal } from "./journal.ts";
import type { Session } from "./session.ts";
import type { Sessions } from "./sessions.ts";
import { asStoreFault } from "./store-fault.ts";

// Time for killed tools and aborted model calls to record how they ended.
const WIND_DOWN_MS = 1000;

interface RunnerDeps {
  sessions: Sessions;
  runs: Queue;
  syncQueue: Queue;
  indexUpdates: Pick<Queue, "wake">;
  fetches: Queue;
  followUps: Queue;
  sessionBus: SessionBus;
  limiter: Limiter;
  audit: AuditTrail;
  freezeLog: FreezeLog;
  redactor: Redactor;
  middleware: readonly Middleware[];
  log: Logger;
  /** Another object whenever the config has changed. */
  config(): object;
  setupOf(channel: string, session: string): AgentSetup;
  approversOf(channel: string, direct: boolean): string[] | undefined;
  meterOf(place: Place): Meter;
}

interface Running {
  journal: SessionJournal;
  shutdownStarted: AbortController;
  shutdownDeadline: AbortController;
  ended: AbortController;
}

/** The worker half: when a session is woken, it drives that session until it has nothing left to do. */
export class Runner {
  readonly #process = randomId();
  readonly #running = new Map<string, Running>();
  /** Sessions whose last runner here threw. That counts as a crash, so the limit on crashes ends a run that always throws. */
  readonly #threw = new Set<string>();
  #wakes = 0;
  #stopping = false;

  constructor(private readonly deps: RunnerDeps) {}

  start(): Promise<void> {
    return this.deps.runs.serve((id, lost) => this.#handle(id, lost));
  }

  /** Starts nothing new, lets what is under way finish for `graceMs`, then ends it. Unfinished runs stay pending. */
  async stop(graceMs: number): Promise<void> {
    this.#stopping = true;
    for (const { shutdownStarted } of this.#running.values()) shutdownStarted.abort();
    const drained = this.deps.runs.drain();
    await waitAtMost(graceMs, drained);
    for (const { shutdownDeadline } of this.#running.values()) shutdownDeadline.abort();
    await waitAtMost(WIND_DOWN_MS, drained);
  }

  async #handle(id: string, lost: AbortSignal): Promise<void> {
    const { sessions, runs, syncQueue, audit, sessionBus } = this.deps;
    const session = await sessions.open(id);
    if (!session) return;
    const running = this.#prepare(session);
    const drain = () => running.shutdownStarted.abort();
    if (lost.aborted || this.#stopping || session.outdated) drain();
    session.onOutdated = drain;
    lost.addEventListener("abort", drain);
    this.#running.set(id, running);
    const unfollow = sessionBus.follow(id, running.journal.wakeup.notify);
    try {
      await this.#drive(session, running);
    } catch (error) {
      if (!(error instanceof Superseded)) this.#threw.add(id);
      throw error;
    } finally {
      running.ended.abort();
      unfollow();
      session.onOutdated = undefined;
      lost.removeEventListener("abort", drain);
      if (this.#running.get(id) === running) this.#running.delete(id);
    }
    // The next runner goes on from the erased log.
    if (session.outdated) return runs.wake(id);
    // This wake is still pending, so a crash before these are done only repeats them.
    const [followUp] = session.state.followUps;
    if (followUp) await this.deps.followUps.wakeAt(id, followUp.dueAt);
    const deadline = deadlineOf(startedRuns(session.state), openOffers(session.state));
    await Promise.all([
      audit.catchUp(session),
      syncQueue.wake(id),
      this.deps.indexUpdates.wake(id),
      deadline && runs.wakeAt(id, deadline),
    ]);
    if (running.shutdownStarted.signal.aborted && unfinishedRuns(session.state).length) await runs.wake(id);
  }

  #prepare(session: Session): Running {
    const { audit, fetches, log } = this.deps;
    const [shutdownDeadline, ended] = [new AbortController(), new AbortController()];
    // Zero makes the first read audit earlier votes at once, and not only after the approved call has ended.
    let audited = 0;
    const sentToGateway = new Set<string>();
    const journal = new SessionJournal(session, {
      writer: `${this.#process}.${++this.#wakes}`,
      inherited: this.#threw.delete(session.id) || !session.lastRunner?.writer.startsWith(this.#process),
      shutdownDeadline: shutdownDeadline.signal,
      log: log.child({ session: session.id }),
      onRead() {
        for (const call of callsForGateway(session.state)) {
          if (sentToGateway.has(call.id)) continue;
          sentToGateway.add(call.id);
          // If this fails it is tried at the next read, and after a crash by the next runner.
          fetches.wake(session.id).catch(() => sentToGateway.delete(call.id));
        }
        if (audited === session.auditables.length) return;
        audited = session.auditables.length;
        // If this fails or comes too late, `#handle` catches up when the wake ends.
        pause(HEAD_START_MS, ended.signal)
          .then(() => (ended.signal.aborted || session.outdated ? undefined : audit.catchUp(session)))
          .catch(() => {});
      },
    });
    return { journal, shutdownStarted: new AbortController(), shutdownDeadline, ended };
  }

  #drive({ id, place, header }: Session, { journal, shutdownStarted, shutdownDeadline }: Running): Promise<void> {
    const { limiter, redactor, middleware, sessionBus, log, config, setupOf, approversOf, meterOf } = this.deps;
    const build = () => ({
      setup: setupOf(place.channel, id),
      approvers: approversOf(place.channel, Boolean(header.direct)),
    });
    let [builtFrom, built] = [config(), build()];
    return drive({
      channel: place.channel,
      header,
      ...built,
      configured() {
        if (builtFrom !== config()) [builtFrom, built] = [config(), build()];
        return built;
      },
      freeze: () => journal.persist(() => this.deps.freezeLog.current().catch(asStoreFault)),
      journal,
      meter: retryingMeter(meterOf(place), journal),
      limiter,
      redactor,
      middleware,
      log: log.child({ session: id, channel: place.channel }),
      draft: (call, offset, text) => sessionBus.announce({ type: "draft", session: id, call, offset, text }),
      shutdownStarted: shutdownStarted.signal,
      shutdownDeadline: shutdownDeadline.signal,
    });
  }
}

/** Settling waits out a store fault like any other result, so that the exact usage and the answer are kept. */
function retryingMeter(meter: Meter, journal: SessionJournal): Meter {
  const persist = <T>(work: () => Promise<T>) => journal.persist(() => work().catch(asStoreFault));
  return {
    enter: (call, usage, estimated) => persist(() => meter.enter(call, usage, estimated)),
    countSoFar: (call) => persist(() => meter.countSoFar(call)),
    recover: (call, at) => persist(() => meter.recover(call, at)),
    topUp: (cardId, shortfall, by) => persist(() => meter.topUp(cardId, shortfall, by)),
    watch: (session, shortfall) => persist(() => meter.watch(session, shortfall)),
    async reserve(call, signal) {
      const funds = await meter.reserve(call, signal);
      if (!funds || "shortfall" in funds) return funds;
      return {
        settle: (usage, estimated) => persist(() => funds.settle(usage, estimated)),
        release: () => persist(() => funds.release()),
      };
    },
  };
}
