import type { Logger } from "pino";
import type { State } from "../../agent/log/state.ts";
import { backoff, pause } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import { type Adapter, PlatformError } from "../adapter.ts";
import { type Session, StoreFault } from "../sessions.ts";
import type { Brush } from "./brush.ts";
import type { Easel } from "./easel.ts";
import type { Grant, Hold, Need, Pacer, Rank } from "./pacer.ts";
import { type Difference, differenceOf, isOwed, type Stroke } from "./strokes.ts";
import type { Item, Views } from "./views/views.ts";

// The bus may lose news, so a canvas with a run in progress also looks at the log this often.
const REREAD_MS = 5000;
/** How long an answer waits for an edit for which no place was kept, before it is posted anew. */
const EDIT_PATIENCE_MS = 3000;
/** An approved call gets this long before the screen competes with it, and a quick one is then shown once, as done. */
const HEAD_START_MS = 40;
/** The least time between two writes of one notice. The texts that it had in between are never shown. */
const UPDATE_MS = 3000;
const MOST_ERRORS = 10;

/** What is known of one message's turn, in memory only. */
interface Pace {
  hold: Hold;
  waiting?: { rank: Rank; since: number };
  notBefore: number;
  paintedAt: number;
  /** In a row. Failed look-ups count apart, so that an outage is no reason to give a card up. */
  failures: { writes: number; lookUps: number };
}

type StrokeNeed = Need & { stroke: Stroke };

export interface CanvasParts {
  session: Session;
  easel: Easel;
  adapter: Adapter;
  pacer: Pacer;
  views: Views;
  brush: Brush;
  log: Logger;
  closing: AbortSignal;
}

/** Makes one thread's screen converge on its views, one call at a time. */
export class Canvas {
  readonly #paces = new Map<string, Pace>();
  #rereadAt = Date.now() + REREAD_MS;

  constructor(private readonly parts: CanvasParts) {}

  /** Resolves when the screen is right and no run is in progress, or when the process closes. */
  async paint(): Promise<void> {
    const { easel, pacer, brush, log, closing } = this.parts;
    try {
      for (let errors = 0; !closing.aborted; ) {
        try {
          if (!(await this.#step())) return;
          errors = 0;
        } catch (error) {
          // What the record lacks is still in memory, so staying here keeps a landed upload from being repeated.
          if (++errors === 1) log.error({ err: error }, "painting failed, and is tried again");
          if (!(error instanceof StoreFault) && errors > MOST_ERRORS) throw error;
          easel.stale = true;
          await pause(backoff(errors, 100, 2000), closing);
        }
      }
      await brush.save();
    } finally {
      for (const { hold } of this.#paces.values()) pacer.release(hold);
    }
  }

  /** False once there is nothing left to wait for. */
  async #step(): Promise<boolean> {
    const { session, easel, pacer, brush } = this.parts;
    if (easel.stale || Date.now() >= this.#rereadAt) {
      easel.stale = false;
      this.#rereadAt = Date.now() + REREAD_MS;
      await session.sync();
    }
    await this.#prepare();
    const { active } = session.state;
    const working = active !== undefined && !active.parked;
    const { items, strokes, finished, now } = this.#plan();
    for (const post of finished) brush.finish(post);
    this.#prunePaces(items, strokes);
    easel.framePending = strokes.some(({ item }) => item?.kind === "draft");
    await brush.save();

    if (!easel.stale && !strokes.some(isOwed)) {
      easel.converged();
      if (!strokes.length && !working) return false;
    }
    const needs = strokes.flatMap((stroke) => this.#needOf(stroke, now) ?? []);
    const dueAt = Math.min(this.#rereadAt, ...items.map(({ postFrom }) => postFrom).filter((time) => time > now));
    const grant = await pacer.turn(needs, easel.bell, Math.max(0, dueAt - Date.now()));
    if (grant) await this.#apply(grant).finally(grant.forgo);
    return true;
  }

  #prepare(): Promise<void> {
    const { session, easel, views, brush } = this.parts;
    return views.prepare(session.state, easel.draft, brush.screen.from, brush.screen.done);
  }

  #plan(): Difference & { items: Item[]; now: number } {
    const { session, easel, views, brush, adapter } = this.parts;
    const { screen } = brush;
    const now = Date.now();
    const items = views.of(session.state, easel.draft, screen.from, screen.done);
    if (adapter.open && !screen.opened && items.length) {
      return { items, now, strokes: [{ key: "thread", operation: "open", rank: "final" }], finished: [] };
    }
    brush.discardSurplus(items);
    return { items, now, ...differenceOf(items, screen, now) };
  }

  /** Only a message that is on the screen, or may be, and has an edit to come, keeps its place in the edit budget. */
  #prunePaces(items: Item[], strokes: Stroke[]): void {
    const { brush, pacer } = this.parts;
    for (const [key, pace] of this.#paces) {
      const mark = brush.screen.marks[key];
      const item = items.find((each) => each.key === key);
      const wanted = strokes.some((stroke) => stroke.key === key);
      const isUp = (mark?.id ?? mark?.postingAt) !== undefined;
      if (!isUp || !(wanted || item?.kind === "draft")) pacer.release(pace.hold);
      if (!wanted) pace.waiting = undefined;
      if (!wanted && !item) this.#paces.delete(key);
    }
  }

  #needOf(stroke: Stroke, now: number): StrokeNeed | undefined {
    const { session, adapter, brush } = this.parts;
    const { operation, rank } = stroke;
    const pace = this.#paceOf(stroke.key);
    if (pace.waiting?.rank !== rank) pace.waiting = { rank, since: now };
    const { since } = pace.waiting;
    const notBefore = Math.max(pace.notBefore, isActingOnApproval(session.state) ? since + HEAD_START_MS : 0);
    const need = { stroke, operation, rank, since, target: session.place, notBefore };
    if ("instead" in stroke) {
      return pace.hold.window ? undefined : { ...need, notBefore: Math.max(since + EDIT_PATIENCE_MS, notBefore) };
    }
    if (rank === "frame") need.notBefore = Math.max(notBefore, pace.paintedAt + adapter.limits.frameMs);
    const writtenAt = brush.screen.marks[stroke.key]?.writtenAt;
    if (writtenAt !== undefined) need.notBefore = Math.max(notBefore, writtenAt + UPDATE_MS);
    return operation === "post" || operation === "edit" ? { ...need, hold: pace.hold } : need;
  }

  async #apply(grant: Grant<StrokeNeed>): Promise<void> {
    const { brush, log, closing } = this.parts;
    const { key, operation } = grant.need.stroke;
    // The wait may have been long, so the stroke is drawn afresh.
    await this.#prepare();
    const stroke = this.#plan().strokes.find((each) => each.key === key && each.operation === operation);
    if (!stroke || closing.aborted) return;
    const pace = this.#paceOf(key);
    const counter = operation === "history" ? "lookUps" : "writes";
    try {
      await brush.paint(stroke, (call) => grant.use(() => call().catch(asPlatformError)));
      pace.paintedAt = Date.now();
      pace.waiting = undefined;
      pace.failures[counter] = 0;
    } catch (error) {
      if (!(error instanceof PlatformError)) throw error;
      log.warn({ operation, kind: error.kind, problem: error.message }, "a platform call failed");
      const waitMs = error.kind === "limited" ? error.retryAfterMs : backoff(++pace.failures[counter], 250, 8000);
      pace.notBefore = Date.now() + waitMs;
      await brush.recover(stroke, error, pace.failures.writes);
    }
  }

  #paceOf(key: string): Pace {
    const pace = this.#paces.get(key) ?? { hold: {}, notBefore: 0, paintedAt: 0, failures: { writes: 0, lookUps: 0 } };
    this.#paces.set(key, pace);
    return pace;
  }
}

const isActingOnApproval = ({ active }: State): boolean =>
  Array.from(active?.frames.values() ?? []).some(({ batch }) =>
    batch.some(({ approval, result }) => approval?.settlement?.result === "approved" && !result),
  );

function asPlatformError(error: unknown): never {
  throw error instanceof PlatformError ? error : new PlatformError("passing", messageOf(error));
}
