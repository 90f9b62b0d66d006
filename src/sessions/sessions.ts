import { z } from "zod";
import { Entry } from "../agent/log/events.ts";
import { formatOf } from "../agent/log/format.ts";
import { randomId } from "../base/ids.ts";
import { LruMap } from "../base/lru-map.ts";
import type { Place } from "../base/place.ts";
import type { Redactor } from "../base/redact.ts";
import { addressOf, type Header, headersIn, threadsIn } from "../store/directory.ts";
import { Log, Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import type { SessionBus } from "./bus.ts";
import { Session, type Watcher } from "./session.ts";
import { asStoreFault } from "./store-fault.ts";

// The cache only saves reads. Two copies of one session are harmless, since the log orders their writes.
const CACHED_SESSIONS = 256;

/** The run that a chat message belongs to. `job` is the id of the input that started the run. An `answer` is a message of its reply. */
const Owner = z.object({ session: z.string(), job: z.string(), answer: z.boolean().optional() });
type Owner = z.infer<typeof Owner>;

export const logOf = (store: Store, session: string): Log<Entry> => new Log(store, `log:${session}`, Entry, formatOf);

/** Finds sessions by thread, by id and by message. Each comes back up to date. */
export class Sessions {
  readonly headers: Records<Header>;
  readonly threads: Records<{ session: string }>;
  readonly messages: Records<Owner>;
  readonly #cache = new LruMap<Session>(CACHED_SESSIONS);

  constructor(
    private readonly store: Store,
    private readonly redactor: Redactor,
    private readonly sessionBus: SessionBus,
    private readonly watch?: Watcher,
    private readonly timezone?: string,
  ) {
    this.headers = headersIn(store);
    this.threads = threadsIn(store);
    this.messages = new Records(store, "msg", Owner);
  }

  async open(id: string): Promise<Session | undefined> {
    const header = await this.headers.get(id).catch(asStoreFault);
    const cached = this.#cache.get(id);
    this.#cache.delete(id);
    if (!header) return undefined;
    const session = cached && cached.header.erasures === header.erasures ? cached : this.#make(id, header);
    this.#cache.set(id, session);
    await session.sync();
    return session;
  }

  /** A copy that stays out of the cache, for a walk over many sessions. */
  async read(id: string): Promise<Session | undefined> {
    const header = await this.headers.get(id);
    const session = header && this.#make(id, header);
    await session?.sync();
    return session;
  }

  async find(place: Place): Promise<Session | undefined> {
    const known = await this.threads.get(addressOf(place));
    return known && this.open(known.session);
  }

  logOf(id: string): Log<Entry> {
    return logOf(this.store, id);
  }

  /** A reaction or a deletion names only a message, so each message's run is on record. */
  ownerOf(channel: string, message: string): Promise<Owner | undefined> {
    return this.messages.get(`${channel}:${message}`);
  }

  setOwner(channel: string, message: string, owner: Owner): Promise<void> {
    return this.messages.set(`${channel}:${message}`, owner);
  }

  /** The thread's session, which is made if it has none. */
  async ensure(place: Place, title: string, facts: Omit<Header, keyof Place | "title" | "at"> = {}): Promise<Session> {
    const address = addressOf(place);
    let id = (await this.threads.get(address))?.session;
    while (id === undefined) {
      const fresh = randomId();
      id = (await this.threads.create(address, { session: fresh }))
        ? fresh
        : (await this.threads.get(address))?.session;
    }
    for (;;) {
      const session = await this.open(id);
      if (session) return session;
      const { channel, thread } = place;
      await this.headers.create(id, { channel, thread, title: this.redactor.text(title), at: Date.now(), ...facts });
    }
  }

  #make(id: string, header: Header): Session {
    return new Session(id, header, this.logOf(id), this.redactor, this.sessionBus, this.watch, this.timezone);
  }
}
