import { setMaxListeners } from "node:events";
import type { Logger } from "pino";
import type { Run } from "../../agent/log/state.ts";
import { atMost } from "../../base/async.ts";
import { randomId } from "../../base/ids.ts";
import { platformOf } from "../../base/place.ts";
import type { Queue } from "../../scheduler/scheduler.ts";
import type { Live } from "../../sessions/bus.ts";
import { asStoreFault, type Session } from "../../sessions/sessions.ts";
import type { Records } from "../../store/log.ts";
import { Brush, type BrushParts } from "./brush.ts";
import { Canvas } from "./canvas.ts";
import { Easel } from "./easel.ts";
import type { Outlet } from "./outlet.ts";
import { Recovery, type RecoveryParts } from "./recovery.ts";
import { type Screen, takeOver } from "./screen.ts";
import { ScreenRecord } from "./screen-record.ts";
import { Views } from "./views/views.ts";

// Time for a call that is under way at the end to come back and be recorded.
const LAST_CALL_MS = 300;

export interface PainterParts extends BrushParts, RecoveryParts {
  screens: Records<Screen>;
  outlets: ReadonlyMap<string, Outlet>;
  paints: Queue;
  live: Live;
  log: Logger;
}

/**
 * Keeps a canvas for each session that has something to show. News from the bus makes it quick; the wake that every
 * runner leaves behind makes it certain.
 */
export class Painter {
  readonly #id = randomId();
  readonly #easels = new Map<string, { easel: Easel; painting: Promise<void> }>();
  readonly #closing = new AbortController();
  #stopListening: (() => void)[] = [];

  constructor(private readonly parts: PainterParts) {
    setMaxListeners(0, this.#closing.signal);
  }

  async start(): Promise<void> {
    const { live, paints } = this.parts;
    this.#stopListening = await Promise.all([
      live.listen("changed", ({ session }) => this.#easelOf(session).easel.touch()),
      live.listen("draft", ({ session, call, offset, text }) => this.#easelOf(session).easel.write(call, offset, text)),
    ]);
    await paints.serve((session) => this.converge(session));
  }

  /** Resolves once the screen shows all that the session's log holds now. */
  async converge(session: string): Promise<void> {
    while (!this.#closing.signal.aborted) {
      const { easel, painting } = this.#easelOf(session);
      // A canvas that was just leaving ends without an answer.
      if (await Promise.race([easel.convergence(), painting])) return;
    }
    throw new Error("The gateway closed before the screen caught up.");
  }

  /** Whether pages of an ended run's answer are still to come, which a stop would leave out. */
  async isPosting(session: Session, run: Run): Promise<boolean> {
    const outlet = this.parts.outlets.get(platformOf(session.place.channel));
    if (!outlet || run.silencedBy || run.deleted) return false;
    const screen = takeOver(await this.parts.screens.get(session.id).catch(asStoreFault), this.#id);
    const views = new Views(outlet.adapter.limits);
    await views.prepare(session.state, undefined, screen);
    return views.hasBacklog(session.state, run, screen);
  }

  /** Gives what is owed `graceMs` to arrive. The rest stays pending for the next gateway. */
  async stop(graceMs: number): Promise<void> {
    const converging = [...this.#easels.keys()].map((session) => this.converge(session));
    await atMost(graceMs, Promise.allSettled([...converging, this.parts.paints.drain()]));
    for (const stop of this.#stopListening) stop();
    this.#closing.abort();
    const open = [...this.#easels.values()];
    for (const { easel } of open) easel.bell.ring();
    await atMost(Math.min(graceMs, LAST_CALL_MS), Promise.allSettled(open.map(({ painting }) => painting)));
  }

  #easelOf(session: string) {
    const known = this.#easels.get(session);
    if (known) return known;
    const easel = new Easel();
    const painting = this.#paint(session, easel).finally(() => this.#easels.delete(session));
    painting.then(
      // News that came while the canvas was leaving needs a new one.
      () => easel.stale && !this.#closing.signal.aborted && this.#easelOf(session).easel.touch(),
      (error) => this.parts.log.error({ session, err: error }, "a thread could not be painted"),
    );
    this.#easels.set(session, { easel, painting });
    return { easel, painting };
  }

  async #paint(id: string, easel: Easel): Promise<void> {
    const { sessions, screens, outlets } = this.parts;
    const [session, screen] = await Promise.all([sessions.open(id), screens.get(id)]);
    const outlet = session && outlets.get(platformOf(session.place.channel));
    if (!session || !outlet) {
      easel.stale = false;
      easel.converged();
      return;
    }
    const { adapter, pacer } = outlet;
    const log = this.parts.log.child({ session: id, channel: session.place.channel });
    const record = new ScreenRecord(session, takeOver(screen, this.#id), screens);
    const brush = new Brush(session, record, adapter, this.parts);
    const recovery = new Recovery(session, record, adapter.limits, this.parts, log);
    const views = new Views(adapter.limits);
    const closing = this.#closing.signal;
    await new Canvas({ session, easel, adapter, pacer, views, record, brush, recovery, log, closing }).paint();
  }
}
