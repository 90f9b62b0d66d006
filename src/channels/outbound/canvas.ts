import type { Logger } from "pino";
import { Bell, backoff, pause } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import { type Adapter, PlatformError } from "../adapter.ts";
import { type Session, StoreFault } from "../sessions.ts";
import type { Brush } from "./brush.ts";
import type { Grant, Hold, Need, Pacer } from "./pacer.ts";
import { finishPost } from "./screen.ts";
import { type Stroke, strokesFor } from "./strokes.ts";
import type { Draft } from "./views/reply.ts";
import type { Item, Views } from "./views/views.ts";

// The bus may lose news, so a canvas with a run in progress also looks at the log this often.
const REREAD_MS = 5000;

/** What is known of one message's turn, in memory only. */
interface Pace {
  hold: Hold;
  since?: number;
  notBefore: number;
  paintedAt: number;
  failures: number;
}

/** What the painter tells a canvas. It exists before the canvas does, so that no news is missed while that loads. */
export class Easel {
  readonly bell = new Bell();
  draft: Draft | undefined;
  stale = false;
  /** A frame is waiting for its turn and will show the newest text anyway. */
  framePending = false;
  /** Called when all that must arrive has arrived. */
  readonly onConverged: (() => void)[] = [];

  touch(): void {
    this.stale = true;
    this.bell.ring();
  }

  write(call: string, offset: number, text: string): void {
    if (offset === 0) this.draft = { call, text };
    // After a lost piece the draft stands still until the whole text is committed.
    else if (this.draft?.call === call && this.draft.text.length === offset) this.draft.text += text;
    else return;
    if (!this.framePending || offset === 0) this.bell.ring();
  }
}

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

  constructor(private readonly parts: CanvasParts) {}

  /** Resolves when the screen is right and no run is in progress, or when the process closes. */
  async paint(): Promise<void> {
    const { pacer, log, closing } = this.parts;
    try {
      for (let failures = 0; !closing.aborted; ) {
        try {
          if (!(await this.#step())) return;
          failures = 0;
        } catch (error) {
          // What the record lacks is still in memory, so staying here keeps a landed post from being repeated.
          if (++failures === 1) log.error({ err: error }, "painting failed, and is tried again");
          if (!(error instanceof StoreFault) && failures > 10) throw error;
          this.parts.easel.stale = true;
          await pause(backoff(failures, 100, 2000), closing);
        }
      }
    } finally {
      for (const { hold } of this.#paces.values()) pacer.release(hold);
    }
  }

  /** False once there is nothing left to wait for. */
  async #step(): Promise<boolean> {
    const { session, easel, pacer } = this.parts;
    if (easel.stale) {
      easel.stale = false;
      await session.sync();
    }
    const now = Date.now();
    const { items, strokes } = this.#plan(now);
    if (await this.#finishPosts(items, strokes)) return true;

    const { active } = session.state;
    const owed = strokes.some(({ rank }) => rank === "card" || rank === "final");
    if (!owed && !easel.stale) {
      for (const resolve of easel.onConverged.splice(0)) resolve();
      if (!strokes.length && (!active || active.parked)) return false;
    }
    easel.framePending = strokes.some(({ item }) => item?.kind === "draft");
    const dueAt = Math.min(now + REREAD_MS, ...items.map(({ postFrom }) => postFrom).filter((time) => time > now));
    const grant = await pacer.turn(
      strokes.map((stroke) => this.#needOf(stroke, now)),
      easel.bell,
      dueAt - now,
    );
    if (grant) await this.#apply(grant);
    else if (Date.now() >= now + REREAD_MS) easel.stale = true;
    return true;
  }

  #plan(now: number): { items: Item[]; strokes: Stroke[] } {
    const { session, easel, views, brush, adapter } = this.parts;
    const { screen } = brush;
    const items = views.of(session.state, easel.draft, screen.from, screen.done);
    if (adapter.open && !screen.opened && items.length) {
      return { items, strokes: [{ key: "thread", post: -1, operation: "open", rank: "final" }] };
    }
    return { items, strokes: strokesFor(items, screen, now) };
  }

  /** Drops from the record the posts that are up and will never change. */
  async #finishPosts(items: Item[], strokes: Stroke[]): Promise<boolean> {
    const { brush, pacer } = this.parts;
    // Posts behind one that is owed have no stroke yet, though they are not up.
    const owedPost = strokes.find(
      ({ operation, rank }) => operation !== "edit" && operation !== "remove" && rank !== "opening",
    );
    const isBusy = ({ post, closed, key, postFrom }: Item) =>
      !closed ||
      strokes.some((stroke) => stroke.post === post) ||
      (owedPost !== undefined && postFrom === 0 && brush.screen.marks[key]?.id === undefined) ||
      (brush.screen.marks[key]?.postingAt !== undefined && !brush.screen.marks[key].abandoned);
    const busy = new Set(items.filter(isBusy).map(({ post }) => post));
    const finished = items.filter(({ post }) => !busy.has(post));
    for (const { key } of finished) {
      pacer.release(this.#paceOf(key).hold);
      this.#paces.delete(key);
    }
    for (const post of new Set(finished.map(({ post }) => post))) finishPost(brush.screen, post);
    if (finished.length) await brush.save();
    return finished.length > 0;
  }

  #needOf(stroke: Stroke, now: number): Need & { stroke: Stroke } {
    const { session, adapter } = this.parts;
    const { operation, rank } = stroke;
    const pace = this.#paceOf(stroke.key);
    pace.since ??= now;
    const notBefore = Math.max(pace.notBefore, rank === "frame" ? pace.paintedAt + adapter.limits.frameMs : 0);
    const hold = operation === "post" || operation === "edit" ? pace.hold : undefined;
    return { stroke, operation, rank, target: session.place, since: pace.since, notBefore, hold };
  }

  async #apply(grant: Grant<Need & { stroke: Stroke }>): Promise<void> {
    const { brush, pacer, log, closing } = this.parts;
    const { key, operation } = grant.need.stroke;
    const pace = this.#paceOf(key);
    // The wait may have been long, so the stroke is drawn afresh.
    const stroke = this.#plan(Date.now()).strokes.find((each) => each.key === key && each.operation === operation);
    try {
      if (!stroke || closing.aborted) return;
      await brush.paint(stroke, (call) => grant.use(() => call().catch(asPlatformError)));
      pace.paintedAt = Date.now();
      pace.since = undefined;
      if (operation !== "history") pace.failures = 0;
    } catch (error) {
      if (!stroke || !(error instanceof PlatformError)) throw error;
      log.warn({ operation, kind: error.kind, problem: error.message }, "a platform call failed");
      // Only failures of the call itself count towards giving up, so that an outage, which fails the look-up too, does not.
      if (error.kind !== "limited" && operation !== "history") pace.failures++;
      const wait =
        error.kind === "limited"
          ? error.retryAfterMs
          : operation === "history"
            ? 3000
            : backoff(pace.failures, 250, 8000);
      pace.notBefore = Date.now() + wait;
      await brush.recover(stroke, error, pace.failures);
    } finally {
      grant.forgo();
      // Only a draft that is on the screen, or may be, keeps a place for its last edit.
      const mark = brush.screen.marks[key];
      if (stroke?.item?.kind !== "draft" || (mark?.id ?? mark?.postingAt) === undefined) pacer.release(pace.hold);
    }
  }

  #paceOf(key: string): Pace {
    const pace = this.#paces.get(key) ?? { hold: {}, notBefore: 0, paintedAt: 0, failures: 0 };
    this.#paces.set(key, pace);
    return pace;
  }
}

function asPlatformError(error: unknown): never {
  throw error instanceof PlatformError ? error : new PlatformError("passing", messageOf(error));
}
