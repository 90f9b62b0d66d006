import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { Entry } from "../agent/log/events.ts";
import { fold } from "../agent/log/fold.ts";
import { formatOf } from "../agent/log/format.ts";
import { emptyState, type State } from "../agent/log/state.ts";
import { type Auditable, auditablesOf } from "../audit/records.ts";
import { KeyedMutex } from "../base/async.ts";
import { messageOf } from "../base/errors.ts";
import { randomId } from "../base/ids.ts";
import { LruMap } from "../base/lru-map.ts";
import type { Place } from "../base/place.ts";
import type { Redactor } from "../base/redact.ts";
import { addressOf, type Header, headersIn, threadsIn } from "../store/directory.ts";
import { Log, Records, UnreadableRecord } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import type { SessionBus } from "./bus.ts";

// Only a convenience: two copies of one session are harmless, since the log orders their writes.
const CACHED_SESSIONS = 256;

/** An entry's ids and kinds are ours. Redacting one that happens to hold a secret's text would break the log. */
const ID_KEYS = new Set(["id", "type", "writer", "run", "job", "frame", "call", "caller", "request", "topic"]);

/** The store failed. Unlike any other error, this may pass. */
export class StoreFault extends Error {
  override name = "StoreFault";
}

export function asStoreFault(error: unknown): never {
  throw error instanceof UnreadableRecord ? error : new StoreFault(messageOf(error), { cause: error });
}

/** Sees each entry once in a cluster, in its writer's process, with the state from before it. It never throws. */
export type Watcher = (entry: Entry, session: Session) => void;

/** One thread's log, and the state that it folds to. */
export class Session {
  readonly state: State;
  readonly place: Place;
  readonly auditables: Auditable[] = [];
  /** The latest entry that a runner wrote. */
  lastRunner: { slot: number; writer: string } | undefined;
  #length = 0;
  readonly #mutex = new KeyedMutex();

  constructor(
    readonly id: string,
    readonly header: Header,
    readonly log: Log<Entry>,
    private readonly redactor: Redactor,
    private readonly sessionBus: SessionBus,
    private readonly watch?: Watcher,
  ) {
    this.state = emptyState(id);
    this.place = { channel: header.channel, thread: header.thread };
  }

  get length(): number {
    return this.#length;
  }

  sync(): Promise<void> {
    return this.#mutex.run(() => this.#read());
  }

  /** Appends what `make` gives, asking again whenever another writer took the slot. False if it gave nothing. */
  append(writer: string, make: () => Pick<Entry, "inputs" | "events"> | undefined): Promise<boolean> {
    return this.#mutex.run(async () => {
      for (let body = make(); body; body = make()) {
        // Folding the same JSON that is stored keeps this process and the next in step, byte for byte.
        const json = JSON.parse(JSON.stringify({ at: Date.now(), writer, ...body }));
        const entry = Entry.parse(this.redactor.deep(json, ID_KEYS));
        if (await this.#write(entry)) {
          this.watch?.(entry, this);
          this.#apply(entry);
          this.sessionBus.announce({ type: "changed", session: this.id });
          return true;
        }
        await this.#read();
      }
      return false;
    });
  }

  /** A write can land and still fail, as on a timeout. Nobody should be told "not saved" of what then runs. */
  async #write(entry: Entry): Promise<boolean> {
    try {
      return await this.log.append(this.#length, entry);
    } catch (error) {
      const stored = await this.log.get(this.#length).catch(() => undefined);
      return isDeepStrictEqual(stored, entry) || asStoreFault(error);
    }
  }

  async #read(): Promise<void> {
    const entries: Entry[] = [];
    try {
      for await (const entry of this.log.read(this.#length)) entries.push(entry);
    } catch (error) {
      asStoreFault(error);
    }
    for (const entry of entries) this.#apply(entry);
  }

  #apply(entry: Entry): void {
    const slot = this.#length++;
    fold(this.state, entry);
    this.auditables.push(...auditablesOf(entry, slot, this.state));
    if (entry.events) this.lastRunner = { slot, writer: entry.writer };
  }
}

/** Finds sessions by thread, by id and by message. Each comes back up to date. */
export class Sessions {
  readonly headers: Records<Header>;
  readonly threads: Records<{ session: string }>;
  /** Reactions name only a message. `job` is the input whose run the message belongs to. */
  readonly messages: Records<{ session: string; job: string }>;
  readonly #cache = new LruMap<Session>(CACHED_SESSIONS);

  constructor(
    private readonly store: Store,
    private readonly redactor: Redactor,
    private readonly sessionBus: SessionBus,
    private readonly watch?: Watcher,
  ) {
    this.headers = headersIn(store);
    this.threads = threadsIn(store);
    this.messages = new Records(store, "msg", z.object({ session: z.string(), job: z.string() }));
  }

  async open(id: string): Promise<Session | undefined> {
    const header = await this.headers.get(id).catch(asStoreFault);
    const cached = this.#cache.get(id);
    this.#cache.delete(id);
    if (!header) return undefined;
    const session =
      cached ??
      new Session(
        id,
        header,
        new Log(this.store, `log:${id}`, Entry, formatOf),
        this.redactor,
        this.sessionBus,
        this.watch,
      );
    this.#cache.set(id, session);
    await session.sync();
    return session;
  }

  async find(place: Place): Promise<Session | undefined> {
    const known = await this.threads.get(addressOf(place));
    return known && this.open(known.session);
  }

  /** The thread's session, which is made if it has none. */
  async ensure(place: Place, title: string, marks: Pick<Header, "private" | "direct"> = {}): Promise<Session> {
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
      await this.headers.create(id, { channel, thread, title: this.redactor.text(title), at: Date.now(), ...marks });
    }
  }
}
