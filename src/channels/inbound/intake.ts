import { z } from "zod";
import type { Actor, Input } from "../../agent/log/inputs.ts";
import { KeyedMutex } from "../../base/async.ts";
import type { Limiter } from "../../base/limiter.ts";
import { type Place, platformOf } from "../../base/place.ts";
import type { Redactor } from "../../base/redact.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { Queue } from "../../scheduler/scheduler.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { Records } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";
import type { PacedAdapter } from "../outbound/paced-adapter.ts";
import type { LimitSettings } from "../settings.ts";

/** Something was turned away. The message is for the person, and says what to do. */
export class Refusal extends Error {
  override name = "Refusal";
  constructor(
    message: string,
    /** The same request may be accepted in a moment. */
    readonly passing = false,
  ) {
    super(message);
  }
}

/** The author of inputs that no person made. */
export const BOT: Actor = { id: "bot", name: "Threadhand" };

const TITLE_LENGTH = 80;

const Root = z.object({ at: z.number(), thread: z.string().optional() });

export interface IntakeParts {
  store: Store;
  sessions: Sessions;
  runs: Queue;
  limiter: Limiter;
  limits: LimitSettings;
  redactor: Redactor;
  pacedAdapters: ReadonlyMap<string, PacedAdapter>;
}

/** The one way into a session's log from outside. An input whose id the session has seen is dropped. */
export class Intake {
  /** The first messages of the threads that the bot opened, by the key they were asked for with. */
  readonly roots: Records<z.infer<typeof Root>>;
  readonly #opening = new KeyedMutex();

  constructor(private readonly parts: IntakeParts) {
    this.roots = new Records(parts.store, "root", Root);
  }

  pacedAdapterOf(channel: string): PacedAdapter {
    const pacedAdapter = this.parts.pacedAdapters.get(platformOf(channel));
    if (!pacedAdapter) throw new Refusal(`${platformOf(channel)} is not configured.`);
    return pacedAdapter;
  }

  sessionAt(place: Place, title: string, direct = false): Promise<Session> {
    const { sessions, redactor, pacedAdapters } = this.parts;
    const isPrivate = pacedAdapters.get(platformOf(place.channel))?.adapter.isPrivate?.(place);
    const marks = { ...(isPrivate && { private: true }), ...(direct && { direct }) };
    return sessions.ensure(place, oneLine(redactor.text(title), TITLE_LENGTH) || BOT.name, marks);
  }

  /** Once this resolves, the inputs are durable and a runner will come for them. */
  async submit(session: Session, inputs: Input[]): Promise<void> {
    const unseen = () => inputs.filter(({ id }) => !session.state.seen.has(id));
    const append = async () => {
      await session.append("gateway", () => (unseen().length ? { inputs: unseen() } : undefined));
    };
    if (!unseen().length) return;
    if (inputs.every(({ type }) => type === "remark")) await append();
    else await this.parts.runs.wake(session.id, append);
  }

  notify(session: Session, id: string, text: string): Promise<void> {
    return this.submit(session, [{ type: "notice", id, actor: BOT, text }]);
  }

  /** Throws a Refusal if the person or the thread has too much going on. A program, with no `actor`, has no rate. */
  async admit(actor: Actor | undefined, session?: Session): Promise<void> {
    const { limiter, limits } = this.parts;
    if (session && session.state.queue.length >= limits.queuedPerThread) {
      throw new Refusal(
        `This thread already has ${plural(limits.queuedPerThread, "request")} waiting, which is its limit, so this one was not accepted. Send it again when some are done.`,
        true,
      );
    }
    if (!actor) return;
    const permit = await limiter.tryAcquire(`person:${actor.id}`, { perMinute: limits.runsPerPersonPerMinute });
    if (!permit) {
      throw new Refusal(
        `That is over your limit of ${plural(limits.runsPerPersonPerMinute, "request")} a minute, so it was not accepted. Send it again in a minute.`,
        true,
      );
    }
    await permit.release();
  }

  /** Posts `markdown` in a channel and gives the session of the thread under it. One key gives one thread, for good. */
  openThread(channel: string, key: string, markdown: string, title: string): Promise<Session> {
    return this.#opening.run(async () => {
      const known = await this.roots.get(key);
      let thread = known?.thread;
      if (thread === undefined) {
        if (!known) await this.roots.set(key, { at: Date.now() });
        thread = await this.pacedAdapterOf(channel).say(
          { channel },
          this.parts.redactor.text(markdown),
          key,
          known?.at,
        );
        await this.roots.set(key, { at: Date.now(), thread });
      }
      return this.sessionAt({ channel, thread }, title);
    }, key);
  }
}
