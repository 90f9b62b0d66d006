import { setImmediate as yieldToLoop } from "node:timers/promises";
import type { Logger } from "pino";
import { z } from "zod";
import { unfinishedRuns } from "../agent/log/state.ts";
import type { AuditTrail } from "../audit/trail.ts";
import { batches, pause } from "../base/async.ts";
import { escapeMarkdown } from "../base/markdown.ts";
import type { Place } from "../base/place.ts";
import type { Queue } from "../scheduler/scheduler.ts";
import { addressOf } from "../store/directory.ts";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import type { SessionIndex } from "./index/session-index.ts";
import type { Session } from "./session.ts";
import type { Sessions } from "./sessions.ts";

const KEY = "sweep";
const SWEEP_MS = { least: 1000, most: 6 * 3_600_000 };
// A message may have found its session just before the thread was unlinked. This is its time to reach the log.
const STRAGGLER_MS = 500;
// The index rewrites a segment once for each batch that has sessions in it.
const ERASED_AT_ONCE = 5000;

/** Written before any of a session's keys is deleted, so that the next sweep can finish after a crash. */
const Retired = z.object({ channel: z.string(), thread: z.string(), length: z.number() });

interface RetentionDeps {
  retentionMs: number;
  store: Store;
  queue: Queue;
  sessions: Sessions;
  /** What each session has on the screen, by its id. */
  screens: Pick<Records<object>, "delete">;
  audit: AuditTrail;
  index: SessionIndex;
  log: Logger;
  /** Removes a thread's files. If work stays behind, it gives the words that say where. */
  removeFiles(channel: string, session: string): Promise<string | undefined>;
  /** Posts in a thread, once for each `name`. */
  say(place: Place, text: string, name: string): Promise<unknown>;
  /** Removes what an adapter itself keeps of a thread. */
  forget(place: Place): Promise<void>;
  /** Other records that are of no use once they are this old. */
  dated: { records: Pick<Records<{ at: number }>, "ids" | "get" | "delete">; keepMs(id: string): number }[];
}

/** Removes idle threads and their files. A thread with an unfinished run or a follow-up, the ledger and the audit trail stay. */
export class Retention {
  readonly #retired;

  constructor(private readonly deps: RetentionDeps) {
    this.#retired = new Records(deps.store, "retired", Retired);
  }

  async start(): Promise<void> {
    await this.deps.queue.serve(async (_, signal) => {
      await this.#schedule();
      await this.#sweep(signal);
    });
    await this.#schedule();
  }

  stop(): Promise<void> {
    return this.deps.queue.drain();
  }

  /** A sweep is due on a multiple of the period, so that every restart and every gateway asks for the same timer. */
  #schedule(): Promise<void> {
    const { queue, retentionMs } = this.deps;
    const period = Math.round(Math.min(SWEEP_MS.most, Math.max(SWEEP_MS.least, retentionMs / 4)));
    return queue.wakeAt(KEY, (Math.floor(Date.now() / period) + 1) * period);
  }

  async #sweep(signal: AbortSignal): Promise<void> {
    const { sessions, audit, index, retentionMs, dated, log } = this.deps;
    const cutoff = Date.now() - retentionMs;
    const idle: string[] = [];
    await this.#each(sessions.headers.ids(), signal, async (id) => {
      const header = await sessions.headers.get(id);
      const session = header && header.at < cutoff ? await sessions.open(id) : undefined;
      if (!session || !isIdle(session, cutoff)) return;
      const address = addressOf(session.place);
      if ((await sessions.threads.get(address))?.session === id) await sessions.threads.delete(address);
      idle.push(id);
    });
    if (idle.length) await pause(STRAGGLER_MS);
    await this.#each(idle, signal, (id) => this.#retire(id, cutoff));
    for await (const ids of batches(this.#retired.ids(), ERASED_AT_ONCE)) {
      await sessions.headers.delete(...ids);
      await index.forget(ids, signal);
      await this.#each(ids, signal, (id) => this.#erase(id));
    }
    if (idle.length) {
      log.info({ threads: idle.length }, "removed idle threads");
      await this.#each(sessions.messages.ids(), signal, async (id) => {
        const known = await sessions.messages.get(id);
        if (known && !(await sessions.headers.get(known.session))) await sessions.messages.delete(id);
      });
    }
    for (const { records, keepMs } of dated) {
      await this.#each(records.ids(), signal, async (id) => {
        const record = await records.get(id);
        if (record && record.at < Math.min(cutoff, Date.now() - keepMs(id))) await records.delete(id);
      });
    }
    await audit.index(signal);
  }

  async #retire(id: string, cutoff: number): Promise<void> {
    const { sessions, audit } = this.deps;
    const session = await sessions.open(id);
    if (!session) return;
    if (!isIdle(session, cutoff)) {
      await sessions.threads.create(addressOf(session.place), { session: id });
      return;
    }
    await audit.catchUp(session);
    await this.#retired.set(id, { ...session.place, length: session.length });
  }

  async #erase(id: string): Promise<void> {
    const { sessions, screens, audit, removeFiles, say, log, forget } = this.deps;
    const retired = await this.#retired.get(id);
    if (!retired) return;
    const { length, ...place } = retired;
    await sessions.logOf(id).erase(length);
    await Promise.all([screens.delete(id), audit.forget(id)]);
    if (!(await sessions.find(place))) await forget(place);
    const kept = await removeFiles(place.channel, id);
    if (kept) {
      const text = `This thread was idle for long, so the bot has forgotten it. ${kept}`;
      log.warn({ session: id, ...place }, text);
      await say(place, escapeMarkdown(text), `kept:${id}`).catch((err) => log.warn({ err }, "the thread was not told"));
    }
    await this.#retired.delete(id);
  }

  /** One record that cannot be read or removed is left as it is, and does not hold up the rest. */
  async #each(ids: AsyncIterable<string> | string[], signal: AbortSignal, visit: (id: string) => Promise<void>) {
    for await (const id of ids) {
      signal.throwIfAborted();
      await visit(id).catch((error) => this.deps.log.warn({ record: id, err: error }, "retention left a record alone"));
      // SQLite answers synchronously, so a long sweep would otherwise block the event loop.
      await yieldToLoop();
    }
  }
}

const isIdle = ({ state }: Session, cutoff: number) =>
  state.lastAt < cutoff && !unfinishedRuns(state).length && !state.followUps.length;
