import { isDeepStrictEqual } from "node:util";
import { Entry } from "../agent/log/events.ts";
import { fold } from "../agent/log/fold.ts";
import { emptyState, type State } from "../agent/log/state.ts";
import { type Auditable, auditablesOf } from "../audit/records.ts";
import { KeyedMutex } from "../base/async.ts";
import type { Place } from "../base/place.ts";
import type { Redactor } from "../base/redact.ts";
import type { Header } from "../store/directory.ts";
import type { Log } from "../store/log.ts";
import type { SessionBus } from "./bus.ts";
import { asStoreFault } from "./store-fault.ts";

/** These keys are never redacted. The bot makes their values, and changing one that matches a secret would break the log. */
const ID_KEYS = new Set([
  "id",
  "type",
  "writer",
  "run",
  "sideRun",
  "job",
  "frame",
  "call",
  "caller",
  "request",
  "topic",
]);

/** Called once for each entry, in the process that wrote it, before the entry is folded. It must not throw. */
export type Watcher = (entry: Entry, session: Session) => void;

/** One thread's log, and the state that it folds to. */
export class Session {
  readonly state: State;
  readonly place: Place;
  readonly auditables: Auditable[] = [];
  /** The latest entry that a runner wrote. */
  lastRunner: { position: number; writer: string } | undefined;
  /** The log was rewritten after this copy had read it, so the state holds erased text. Open the session again. */
  outdated = false;
  /** Called as that is found out, before anything more is appended. */
  onOutdated: (() => void) | undefined;
  #length = 0;
  readonly #mutex = new KeyedMutex();

  constructor(
    readonly id: string,
    readonly header: Header,
    readonly log: Log<Entry>,
    private readonly redactor: Redactor,
    private readonly sessionBus: SessionBus,
    private readonly watch?: Watcher,
    private readonly timezone?: string,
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

  /** Appends what `make` gives, asking again whenever another writer took the position. False if it gave nothing. */
  append(writer: string, make: () => Pick<Entry, "inputs" | "events"> | undefined): Promise<boolean> {
    return this.#mutex.run(async () => {
      for (let body = make(); body; body = make()) {
        // Folding the same JSON that is stored gives this process exactly the state that the next one will read.
        const json = JSON.parse(JSON.stringify({ at: Date.now(), writer, ...body }));
        const entry = Entry.parse(this.redactor.deep(json, ID_KEYS));
        if (this.timezone && this.timezone !== this.state.timezone) entry.timezone = this.timezone;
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

  /** A write can land and still fail, as on a timeout. It is read back, so that no request is refused and then runs. */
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
    const position = this.#length++;
    fold(this.state, entry);
    this.auditables.push(...auditablesOf(entry, position, this.state));
    if (entry.events) this.lastRunner = { position, writer: entry.writer };
    if (entry.inputs?.some((input) => input.type === "erasure" && input.erasures > (this.header.erasures ?? 0))) {
      this.outdated = true;
      this.onOutdated?.();
    }
  }
}
