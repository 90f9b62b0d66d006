import type { Logger } from "pino";
import { startedRuns } from "../../agent/log/state.ts";
import { backoff, retry } from "../../base/retry.ts";
import type { Session } from "../../sessions/session.ts";
import { StoreFault } from "../../sessions/store-fault.ts";
import { PlatformError } from "../adapter.ts";
import { retryDelay } from "../retry.ts";
import { diff, isOwed, type ScreenOp } from "./diff.ts";
import type { MessageWriter } from "./message-writer.ts";
import type { OpenCards } from "./open-cards.ts";
import type { PacedAdapter } from "./paced-adapter.ts";
import type { Slot } from "./pacer.ts";
import type { Recovery } from "./recovery.ts";
import type { ScreenRecord } from "./screen-record.ts";
import { type OpSlotRequest, SlotPlanner } from "./slot-planner.ts";
import type { SyncSignals } from "./sync-signals.ts";
import { Views } from "./views/views.ts";
import type { WantedMessage } from "./views/wanted-message.ts";

const MOST_ERRORS = 10;

export interface ThreadSyncDeps {
  session: Session;
  signals: SyncSignals;
  pacedAdapter: PacedAdapter;
  record: ScreenRecord;
  writer: MessageWriter;
  recovery: Recovery;
  openCards: OpenCards;
  log: Logger;
  closing: AbortSignal;
}

/** Keeps one thread in step with its log: it compares wanted with posted messages, makes one call, and looks again. */
export class ThreadSync {
  readonly #views: Views;
  readonly #slots: SlotPlanner;

  constructor(private readonly deps: ThreadSyncDeps) {
    const { adapter, pacer } = deps.pacedAdapter;
    this.#views = new Views(adapter.limits, adapter.notifies ? adapter.platform : undefined);
    this.#slots = new SlotPlanner(pacer, deps.record, adapter.limits.frameMs);
  }

  /** Resolves when the screen is right and no run is in progress, or when the process closes. */
  async run(): Promise<void> {
    const { record, closing } = this.deps;
    try {
      while (!closing.aborted) if (!(await this.#stepWithRetries())) return;
    } catch (error) {
      if (!closing.aborted) throw error;
    } finally {
      this.#slots.prune([], []); // Gives back every reserved edit.
    }
    await record.save();
  }

  /** Unsaved changes to the record live only in this sync. Giving up could repeat an upload that has landed. */
  #stepWithRetries(): Promise<boolean> {
    const { signals, log, closing } = this.deps;
    const delayAfter = (error: unknown, failures: number) => {
      if (failures === 1) log.error({ err: error }, "syncing a thread failed, and is tried again");
      if (!(error instanceof StoreFault) && failures > MOST_ERRORS) return undefined;
      signals.stale = true;
      return backoff(failures, 100, 2000);
    };
    return retry(() => this.#step(), delayAfter, closing);
  }

  /** False once there is nothing left to wait for. */
  async #step(): Promise<boolean> {
    const { session, signals, pacedAdapter, record, openCards } = this.deps;
    if (signals.stale) {
      signals.stale = false;
      await session.sync();
    }
    if (session.outdated) {
      // This makes the next sync start at once, from the erased log.
      signals.stale = true;
      await record.save();
      return false;
    }
    record.retryThread();
    await openCards.findRecipients();
    const { allWanted, ops, finished, now, working } = await this.#plan();
    this.#showWork(allWanted, working);
    if (openCards.restoreDeleted(allWanted)) return true;
    if (this.#needsThread(allWanted, ops)) {
      await this.#openThread();
      return true;
    }
    for (const post of finished) record.finish(post);
    this.#slots.prune(allWanted, ops);
    signals.redrawPending = ops.some(({ wanted }) => wanted?.kind === "draft");
    await record.save();

    if (!ops.some(isOwed)) await openCards.setReminders(allWanted, now);
    if (!signals.stale && !ops.some(isOwed)) {
      signals.converged();
      if (!ops.length && !working) return false;
    }
    const requests = ops.flatMap((op) => this.#slots.requestFor(op, session.state, now) ?? []);
    const dueAt = Math.min(...allWanted.map(({ postFrom }) => postFrom).filter((time) => time > now));
    const slot = await pacedAdapter.pacer.acquire(requests, signals.wakeup, Math.max(0, dueAt - Date.now()));
    if (slot) await this.#apply(slot).finally(slot.giveBack);
    return true;
  }

  /** The platform's sign stands in for a reply that is not on the screen yet. A post takes it down anyway. */
  #showWork(allWanted: WantedMessage[], working: boolean): void {
    const { session, pacedAdapter, record } = this.deps;
    const { id, place, state } = session;
    const isStarting = !state.active && state.queue.length > 0;
    const hasReply = allWanted.some(({ kind, key }) => kind === "draft" && record.screen.marks[key]?.id !== undefined);
    const hasThread = !record.usesChannel && (record.screen.opened || !pacedAdapter.adapter.open);
    const target = hasThread ? place : { channel: place.channel };
    pacedAdapter.workingSigns.set(id, (working || isStarting) && !hasReply ? target : undefined);
  }

  /** A thread is made as soon as it will be needed. For a deleted request, that is only if there is something to say. */
  #needsThread(allWanted: WantedMessage[], ops: ScreenOp[]): boolean {
    const { pacedAdapter, record } = this.deps;
    if (!pacedAdapter.adapter.open || record.screen.opened || record.usesChannel) return false;
    const isPost = ({ operation }: ScreenOp) => operation === "post" || operation === "upload";
    return ops.some(isPost) || allWanted.some(({ run, closed }) => run && !run.deleted && !closed);
  }

  async #openThread(): Promise<void> {
    const { session, signals, pacedAdapter, record, recovery, closing } = this.deps;
    const { place, header } = session;
    const problem = await pacedAdapter.openThread(place, header.title, () => closing.aborted, signals.wakeup);
    if (closing.aborted) return;
    // A private thread is there already, whatever the platform says about making it.
    if (!problem || !(await recovery.useChannel(problem))) record.screen.opened = true;
  }

  async #plan() {
    const { session, signals, record } = this.deps;
    const { screen } = record;
    await this.#views.prepare(session.state, signals.drafts, screen);
    const now = Date.now();
    const allWanted = this.#views.of(session.state, signals.drafts, screen);
    record.discardSurplus(allWanted);
    return {
      allWanted,
      now,
      working: startedRuns(session.state).some(({ parked }) => !parked),
      ...diff(allWanted, screen, now),
    };
  }

  async #apply(slot: Slot<OpSlotRequest>): Promise<void> {
    const { writer, recovery, log, closing } = this.deps;
    const { key, operation } = slot.request.op;
    // The wait for the slot may have been long, so the op is worked out again with the newest text.
    const op = (await this.#plan()).ops.find((each) => each.key === key && each.operation === operation);
    if (!op || closing.aborted) return;
    const timing = this.#slots.timingOf(key);
    const counter = operation === "history" ? "lookUps" : "writes";
    try {
      await writer.write(op, slot);
      timing.writtenAt = Date.now();
      timing.waiting = undefined;
      timing.failures[counter] = 0;
    } catch (error) {
      if (!(error instanceof PlatformError)) throw error;
      log.warn({ operation, kind: error.kind, problem: error.message }, "a platform call failed");
      if (error.kind !== "limited") timing.failures[counter]++;
      timing.retryAt = Date.now() + retryDelay(error, timing.failures[counter]);
      if (await recovery.recover(op, error, timing.failures.writes)) timing.retryAt = timing.failures.writes = 0;
    }
  }
}
