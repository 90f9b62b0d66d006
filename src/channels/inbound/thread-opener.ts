import { z } from "zod";
import { KeyedMutex } from "../../base/async.ts";
import { answeredWithin } from "../../base/deadline.ts";
import type { Place } from "../../base/place.ts";
import type { Redactor } from "../../base/redact.ts";
import { oneLine } from "../../base/text.ts";
import { BOT } from "../../sessions/inbox.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Header } from "../../store/directory.ts";
import { Records } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";
import type { PacedAdapter } from "../outbound/paced-adapter.ts";

const TITLE_LENGTH = 80;
const TOPIC_LENGTH = 300;
/** A request does not wait longer for its channel's name. */
const DESCRIBE_MS = 500;

type Description = Pick<Header, "channelName" | "topic">;

/** The first messages of the threads that the bot opened, by the key that each was asked for with. */
export const rootsIn = (store: Store) =>
  new Records(store, "root", z.object({ at: z.number(), thread: z.string().optional() }));

/** Gives a thread its session, and opens new threads. */
export class ThreadOpener {
  readonly #mutex = new KeyedMutex();

  constructor(
    private readonly store: Store,
    private readonly sessions: Sessions,
    private readonly redactor: Redactor,
    private readonly pacedAdapterOf: (channel: string) => PacedAdapter,
  ) {}

  /** What a new session records of its channel. It is empty if the look-up fails or is slow. */
  async describe(channel: string): Promise<Description> {
    const lookUp = async () => this.pacedAdapterOf(channel).adapter.channelFacts?.(channel);
    const facts = await answeredWithin(lookUp(), DESCRIBE_MS, "The platform").catch(() => undefined);
    const tidy = (text: string | undefined, length: number) => text && oneLine(this.redactor.text(text), length);
    return { channelName: tidy(facts?.name, TITLE_LENGTH), topic: tidy(facts?.topic, TOPIC_LENGTH) };
  }

  /** The session of a thread that exists on the platform. It is made if the thread has none. */
  async sessionAt(place: Place, title: string, direct = false, description?: Promise<Description>): Promise<Session> {
    const { adapter } = this.pacedAdapterOf(place.channel);
    const facts = {
      private: adapter.isPrivate?.(place) ?? false,
      ...(direct && { direct }),
      ...(await (description ?? this.describe(place.channel))),
      link: adapter.linkTo?.(place),
    };
    return this.sessions.ensure(place, oneLine(this.redactor.text(title), TITLE_LENGTH) || BOT.name, facts);
  }

  /** Posts `markdown` in a channel and gives the session of the thread under it. One key always gives one thread. */
  open(channel: string, key: string, markdown: string, title: string): Promise<Session> {
    const roots = rootsIn(this.store);
    return this.#mutex.run(async () => {
      const known = await roots.get(key);
      let thread = known?.thread;
      if (thread === undefined) {
        if (!known) await roots.set(key, { at: Date.now() });
        thread = await this.pacedAdapterOf(channel).say({ channel }, this.redactor.text(markdown), key, known?.at);
        await roots.set(key, { at: Date.now(), thread });
      }
      return this.sessionAt({ channel, thread }, title);
    }, key);
  }
}
