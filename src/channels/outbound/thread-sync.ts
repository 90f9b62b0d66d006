import type { Logger } from "pino";
import { pause } from "../../base/async.ts";
import { backoff } from "../../base/retry.ts";
import type { Session } from "../../sessions/session.ts";
import { StoreFault } from "../../sessions/store-fault.ts";
import { PlatformError } from "../adapter.ts";
import type { CompleteAdapter } from "../complete-adapter.ts";
import { retryDelay } from "../retry.ts";
import { type Difference, differenceOf, isOwed, type ScreenOp } from "./diff.ts";
import type { MessageWriter } from "./message-writer.ts";
import type { Pacer, Slot } from "./pacer.ts";
import { type OpSlotRequest, Paces } from "./paces.ts";
import type { Recovery } from "./recovery.ts";
import type { ScreenRecord } from "./screen-record.ts";
import type { SyncSignals } from "./sync-signals.ts";
import { asPlatformError, openThread } from "./threads.ts";
import type { Views } from "./views/views.ts";
import type { WantedMessage } from "./views/wanted-message.ts";

const MOST_ERRORS = 10;

export interface ThreadSyncDeps {
  session: Session;
  signals: SyncSignals;
  adapter: CompleteAdapter;
  pacer: Pacer;
  views: Views;
  record: ScreenRecord;
  writer: MessageWriter;
  recovery: Recovery;
  log: Logger;
  closing: AbortSignal;
}

/** Makes one thread's screen converge on its views, one call at a time. */
export class ThreadSync {
  readonly #paces: Paces;

  constructor(private readonly parts: ThreadSyncDeps) {
    this.#paces = new Paces(parts);
  }

  /** Resolves when the screen is right and no run is in progress, or when the process closes. */
  async paint(): Promise<void> {
    const { signals, record, log, closing } = this.parts;
    try {
      for (let errors = 0; !closing.aborted; ) {
        try {
          if (!(await this.#step())) return;
          errors = 0;
        } catch (error) {
          // What the record lacks is still in memory, so staying here keeps a landed upload from being repeated.
          if (++errors === 1) log.error({ err: error }, "painting failed, and is tried again");
          if (!(error instanceof StoreFault) && errors > MOST_ERRORS) throw error;
          signals.stale = true;
          await pause(backoff(errors, 100, 2000), closing);
        }
      }
      await record.save();
    } finally {
      this.#paces.release();
    }
  }

  /** False once there is nothing left to wait for. */
  async #step(): Promise<boolean> {
    const { session, signals, pacer, record } = this.parts;
    if (signals.stale) {
      signals.stale = false;
      await session.sync();
    }
    record.retryThread();
    await this.#prepare();
    const { active } = session.state;
    const working = active !== undefined && !active.parked;
    const { items, ops, finished, now } = this.#plan();
    if (this.#needsThread(items, ops)) {
      await this.#openThread();
      return true;
    }
    for (const post of finished) record.finish(post);
    this.#paces.prune(items, ops);
    signals.framePending = ops.some(({ item }) => item?.kind === "draft");
    await record.save();

    if (!signals.stale && !ops.some(isOwed)) {
      signals.converged();
      if (!ops.length && !working) return false;
    }
    const needs = ops.flatMap((op) => this.#paces.needOf(op, now) ?? []);
    const dueAt = Math.min(...items.map(({ postFrom }) => postFrom).filter((time) => time > now));
    const grant = await pacer.turn(needs, signals.wakeup, Math.max(0, dueAt - Date.now()));
    if (grant) await this.#apply(grant).finally(grant.forgo);
    return true;
  }

  /** A thread is made as soon as it will be needed. For a deleted request, that is only if there is something to say. */
  #needsThread(items: WantedMessage[], ops: ScreenOp[]): boolean {
    const { adapter, record } = this.parts;
    if (!adapter.open || record.screen.opened || record.usesChannel) return false;
    const isPost = ({ operation }: ScreenOp) => operation === "post" || operation === "upload";
    return ops.some(isPost) || items.some(({ run, closed }) => run && !run.deleted && !closed);
  }

  async #openThread(): Promise<void> {
    const { session, signals, record, recovery, closing } = this.parts;
    const problem = await openThread(
      this.parts,
      session.place,
      session.header.title,
      () => closing.aborted,
      signals.wakeup,
    );
    if (closing.aborted) return;
    // A private thread is there already, whatever the platform says about making it.
    if (!problem || !(await recovery.useChannel(problem))) record.screen.opened = true;
  }

  #prepare(): Promise<void> {
    const { session, signals, views, record } = this.parts;
    return views.prepare(session.state, signals.draft, record.screen);
  }

  #plan(): Difference & { items: WantedMessage[]; now: number } {
    const { session, signals, views, record } = this.parts;
    const { screen } = record;
    const now = Date.now();
    const items = views.of(session.state, signals.draft, screen.from, screen.done, screen);
    record.discardSurplus(items);
    return { items, now, ...differenceOf(items, screen, now) };
  }

  async #apply(grant: Slot<OpSlotRequest>): Promise<void> {
    const { writer, recovery, log, closing } = this.parts;
    const { key, operation } = grant.need.op;
    // The wait may have been long, so the stroke is drawn afresh.
    await this.#prepare();
    const op = this.#plan().ops.find((each) => each.key === key && each.operation === operation);
    if (!op || closing.aborted) return;
    const pace = this.#paces.of(key);
    const counter = operation === "history" ? "lookUps" : "writes";
    try {
      await writer.paint(op, (call) =>
        grant.use(() => call().catch((error) => Promise.reject(asPlatformError(error)))),
      );
      pace.paintedAt = Date.now();
      pace.waiting = undefined;
      pace.failures[counter] = 0;
    } catch (error) {
      if (!(error instanceof PlatformError)) throw error;
      log.warn({ operation, kind: error.kind, problem: error.message }, "a platform call failed");
      if (error.kind !== "limited") pace.failures[counter]++;
      pace.notBefore = Date.now() + retryDelay(error, pace.failures[counter]);
      if (await recovery.recover(op, error, pace.failures.writes)) pace.notBefore = pace.failures.writes = 0;
    }
  }
}
