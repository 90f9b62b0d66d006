import type { Logger } from "pino";
import { z } from "zod";
import { KeyedMutex, pause } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import { type Place, platformOf, type Target } from "../../base/place.ts";
import { backoff } from "../../base/retry.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { asStoreFault, waitOutStore } from "../../sessions/store-fault.ts";
import { Records } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";
import type { ChatMessage } from "../adapter.ts";
import type { PacedAdapter } from "../outbound/paced-adapter.ts";
import type { Rank } from "../outbound/ranks.ts";
import { isRetryable } from "../retry.ts";
import { requestId } from "./input-ids.ts";

const HEARTBEAT_MS = 30_000;
// Reading starts this long before the gap. That covers a heartbeat, a socket that died unnoticed, and
// events acknowledged but not yet stored.
const OVERLAP_MS = 2 * 60_000;
const MOST_CHANNELS = 50;
const MOST_THREADS = 30;
const MOST_REFUSED = 500;
const HISTORY_TIMEOUT_MS = 5 * 60_000;
/** Over ten minutes of tries, after which a request is too old to act on. */
const MOST_ROUNDS = 30;
/** About as long as a click can wait. */
const ROUNDS_FOR_CLICK = 4;

/** When the connection was last known to work, and where the bot was last asked, newest first. */
const Presence = z.object({
  at: z.number(),
  /** Nothing before the very first start was meant for this bot. */
  since: z.number(),
  channels: z.array(z.string()),
  threads: z.array(z.object({ channel: z.string(), thread: z.string() })),
});
type Presence = z.infer<typeof Presence>;

export const presenceIn = (store: Store) => new Records(store, "presence", Presence);

const Refused = z.object({ messages: z.array(z.string()) });

const keyOf = ({ channel, id }: ChatMessage) => `${channel}:${id}`;

interface CatchUpDeps {
  store: Store;
  sessions: Sessions;
  pacedAdapter: PacedAdapter;
  log: Logger;
  restoredAt(): number;
  deliver(message: ChatMessage): Promise<unknown>;
}

/** Finds the messages that one platform delivered to nobody while the bot was down or cut off. */
export class CatchUp {
  readonly #platform: string;
  readonly #presences: Records<Presence>;
  readonly #refusals: Records<z.infer<typeof Refused>>;
  #refused: string[] = [];
  readonly #saves = new KeyedMutex();
  #presence: Presence = { at: Date.now(), since: Date.now(), channels: [], threads: [] };
  /** Reads under way. Until they end, the heartbeat must not move `at` past the gap that they are reading. */
  #reading = 0;
  /** The bot has run before, and has not yet begun to read what it missed since. */
  #isBehind = false;
  #dirty = false;
  readonly #stopping = new AbortController();
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly deps: CatchUpDeps) {
    this.#platform = deps.pacedAdapter.adapter.platform;
    this.#presences = presenceIn(deps.store);
    this.#refusals = new Records(deps.store, "refused", Refused);
  }

  /** Call it before the adapter starts. True if the bot has run before. */
  async load(configured: string[]): Promise<boolean> {
    const stored = await this.#presences.get(this.#platform);
    this.#refused = (await this.#refusals.get(this.#platform))?.messages ?? [];
    this.#presence = stored ?? this.#presence;
    this.#isBehind = stored !== undefined;
    this.noteConfigured(configured);
    if (!stored) this.#save();
    this.#timer = setInterval(() => this.#beat(), HEARTBEAT_MS).unref();
    return stored !== undefined;
  }

  noteConfigured(channels: string[]): void {
    const ours = channels.filter((channel) => platformOf(channel) === this.#platform);
    this.#presence.channels = [...new Set([...this.#presence.channels, ...ours])].slice(0, MOST_CHANNELS);
  }

  noteAsked(place: Place): void {
    const { channels, threads } = this.#presence;
    const others = threads.filter(({ channel, thread }) => channel !== place.channel || thread !== place.thread);
    this.#presence.channels = [...new Set([place.channel, ...channels])].slice(0, MOST_CHANNELS);
    this.#presence.threads = [place, ...others].slice(0, MOST_THREADS);
    if (others.length === threads.length) this.#save();
  }

  /** A refused message must not run later, since its author may have asked again. The save waits for the store. */
  noteRefused(message: ChatMessage): void {
    const messages = [...this.#refused, keyOf(message)].slice(-MOST_REFUSED);
    this.#refused = messages;
    const save = async () => messages === this.#refused && this.#refusals.set(this.#platform, { messages });
    void this.#saves.run(() => this.#waitOutStore(save));
  }

  /** Reads the recent channels and threads, and delivers what was missed. It never rejects. */
  async read(): Promise<void> {
    const { channels, threads } = this.#presence;
    this.#reading++;
    this.#isBehind = false;
    await this.#readAll([...channels.map((channel) => ({ channel })), ...threads], "optional", MOST_ROUNDS);
    this.#reading--;
    this.#beat();
  }

  /** While missed messages are still being looked for, this reads one thread ahead of its turn. It never rejects. */
  async readNow(place: Place): Promise<void> {
    if (this.#isBehind || this.#reading) await this.#readAll([place], "final", ROUNDS_FOR_CLICK);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    clearInterval(this.#timer);
    await this.#saves.run(async () => {});
  }

  /** In rounds, so that one failing channel does not hold up the others. */
  async #readAll(targets: Target[], rank: Rank, mostRounds: number): Promise<void> {
    const { at, since } = this.#presence;
    const from = Math.max(since - 1000, at - OVERLAP_MS, this.deps.restoredAt());
    for (let round = 1, unread = targets; unread.length; round++) {
      const failed: Target[] = [];
      for (const target of unread)
        if (!(await this.#readOne(target, rank, from, round === mostRounds))) failed.push(target);
      if (failed.length) await pause(backoff(round, 250, 30_000), this.#stopping.signal);
      unread = failed;
    }
  }

  /** False if it is worth another try. */
  async #readOne(target: Target, rank: Rank, from: number, lastTry: boolean): Promise<boolean> {
    if (this.#stopped) return true;
    try {
      for (const message of await this.deps.pacedAdapter.history(target, rank, HISTORY_TIMEOUT_MS, from)) {
        if (message.at >= from && (await this.#wasMissed(message))) await this.deps.deliver(message);
      }
    } catch (error) {
      if (isRetryable(error) && !lastTry) return false;
      this.deps.log.warn({ ...target, problem: messageOf(error) }, "could not look for missed messages");
    }
    return true;
  }

  /** It waits for the store, because a message that was answered long ago must not be refused now. */
  async #wasMissed(message: ChatMessage): Promise<boolean> {
    if (this.#stopped || message.author.kind === "self" || this.#refused.includes(keyOf(message))) return false;
    const session = await this.#waitOutStore(() => this.deps.sessions.find(message));
    return !this.#stopped && !session?.state.seen.has(requestId(message.id));
  }

  /** Undefined if the record is unreadable, or the gateway stops first. */
  #waitOutStore<T>(work: () => Promise<T>): Promise<T | undefined> {
    return waitOutStore(() => work().catch(asStoreFault), this.#stopping.signal).catch(() => undefined);
  }

  get #stopped(): boolean {
    return this.#stopping.signal.aborted;
  }

  #beat(): void {
    if (this.#reading || this.#stopped || !this.deps.pacedAdapter.adapter.connected()) return;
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
        return this.#presences.set(this.#platform, this.#presence);
      })
      .catch((error) => this.deps.log.warn({ problem: messageOf(error) }, "could not record where the bot is active"));
  }
}
