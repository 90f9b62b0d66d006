import type { Logger } from "pino";
import { z } from "zod";
import { KeyedMutex, pause } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import { type Place, platformOf, type Target } from "../../base/place.ts";
import { backoff } from "../../base/retry.ts";
import { Records } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";
import type { ChatMessage } from "../adapter.ts";
import type { PacedAdapter } from "../outbound/paced-adapter.ts";
import { isRetryable } from "../retry.ts";

const HEARTBEAT_MS = 30_000;
// Covers a heartbeat, a socket that was dead before anyone noticed, and events acknowledged but not yet stored.
const OVERLAP_MS = 2 * 60_000;
const MOST_CHANNELS = 50;
const MOST_THREADS = 30;
const HISTORY_PATIENCE_MS = 5 * 60_000;
/** Over ten minutes of tries, after which a request is too old to act on. */
const MOST_ROUNDS = 30;

/** When the platform was last known to be heard, and where the bot was last asked, newest first. */
const Presence = z.object({
  at: z.number(),
  /** Nothing before the very first start was meant for this bot. */
  since: z.number(),
  channels: z.array(z.string()),
  threads: z.array(z.object({ channel: z.string(), thread: z.string() })),
});
type Presence = z.infer<typeof Presence>;

/** Finds the messages that one platform delivered to nobody while the bot was down or cut off. */
export class CatchUp {
  readonly #records: Records<Presence>;
  readonly #saves = new KeyedMutex();
  #presence: Presence = { at: Date.now(), since: Date.now(), channels: [], threads: [] };
  /** While above zero there is a gap still to read, so the heartbeat must not close it. */
  #reading = 0;
  #dirty = false;
  readonly #stopping = new AbortController();
  #timer: NodeJS.Timeout | undefined;

  constructor(
    store: Store,
    private readonly pacedAdapter: PacedAdapter,
    private readonly deliver: (message: ChatMessage) => Promise<unknown>,
    private readonly log: Logger,
  ) {
    this.#records = new Records(store, "presence", Presence);
  }

  /** Call it before the adapter starts. True if the bot has run before. */
  async load(configured: string[]): Promise<boolean> {
    const stored = await this.#records.get(this.pacedAdapter.adapter.platform);
    this.#presence = stored ?? this.#presence;
    const ours = configured.filter((channel) => platformOf(channel) === this.pacedAdapter.adapter.platform);
    this.#presence.channels = [...new Set([...this.#presence.channels, ...ours])].slice(0, MOST_CHANNELS);
    if (!stored) this.#save();
    this.#timer = setInterval(() => this.#beat(), HEARTBEAT_MS).unref();
    return stored !== undefined;
  }

  note(place: Place): void {
    const { channels, threads } = this.#presence;
    const others = threads.filter(({ channel, thread }) => channel !== place.channel || thread !== place.thread);
    this.#presence.channels = [...new Set([place.channel, ...channels])].slice(0, MOST_CHANNELS);
    this.#presence.threads = [place, ...others].slice(0, MOST_THREADS);
    if (others.length === threads.length) this.#save();
  }

  /** Never rejects. What it finds goes the way of any delivery, where repeats are dropped. */
  async read(): Promise<void> {
    const { at, since, channels, threads } = this.#presence;
    const from = Math.max(since - 1000, at - OVERLAP_MS);
    this.#reading++;
    let unread: Target[] = [...channels.map((channel) => ({ channel })), ...threads];
    // In rounds, so that one failing channel does not hold up the others.
    for (let round = 1; unread.length; round++) {
      const failed: Target[] = [];
      for (const target of unread) if (!(await this.#readOne(target, from, round === MOST_ROUNDS))) failed.push(target);
      if (failed.length) await pause(backoff(round, 250, 30_000), this.#stopping.signal);
      unread = failed;
    }
    this.#reading--;
    this.#beat();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    clearInterval(this.#timer);
    await this.#saves.run(async () => {});
  }

  /** False if it is worth another try. */
  async #readOne(target: Target, from: number, lastTry: boolean): Promise<boolean> {
    if (this.#stopped) return true;
    try {
      for (const message of await this.pacedAdapter.history(target, "optional", HISTORY_PATIENCE_MS, from)) {
        if (message.at >= from && !this.#stopped) await this.deliver(message);
      }
    } catch (error) {
      if (isRetryable(error) && !lastTry) return false;
      this.log.warn({ ...target, problem: messageOf(error) }, "could not look for missed messages");
    }
    return true;
  }

  get #stopped(): boolean {
    return this.#stopping.signal.aborted;
  }

  #beat(): void {
    if (this.#reading || this.#stopped || !this.pacedAdapter.adapter.connected()) return;
    this.#presence.at = Date.now();
    this.#save();
  }

  /** Saves that pile up become one. */
  #save(): void {
    if (this.#dirty || this.#stopped) return;
    this.#dirty = true;
    this.#saves
      .run(() => {
        this.#dirty = false;
        return this.#records.set(this.pacedAdapter.adapter.platform, this.#presence);
      })
      .catch((error) => this.log.warn({ problem: messageOf(error) }, "could not record where the bot is active"));
  }
}
