import { z } from "zod";
import { pause } from "../../base/async.ts";
import { backoff } from "../../base/retry.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { Records, UnreadableRecord } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";
import type { ChatMessage } from "../adapter.ts";

const MOST_REFUSED = 500;

const Refused = z.object({ messages: z.array(z.string()) });

const keyOf = ({ channel, id }: ChatMessage) => `${channel}:${id}`;

/**
 * Tells which of the messages that a catch-up finds were really missed. One that was answered must not be refused
 * because the store is down just then, and one that was refused must not run after its author has asked again.
 */
export class Missed {
  readonly #records: Records<z.infer<typeof Refused>>;
  #refused: string[] = [];
  #saving = false;

  constructor(
    store: Store,
    private readonly sessions: Sessions,
    private readonly platform: string,
    private readonly closing: AbortSignal,
  ) {
    this.#records = new Records(store, "refused", Refused);
  }

  async load(): Promise<void> {
    this.#refused = (await this.#records.get(this.platform))?.messages ?? [];
  }

  /** Most refusals come while the store is down, so the record follows when it is back. */
  refused(message: ChatMessage): void {
    this.#refused = [...this.#refused, keyOf(message)].slice(-MOST_REFUSED);
    if (!this.#saving) void this.#save();
  }

  async includes(message: ChatMessage): Promise<boolean> {
    if (message.author.kind === "self" || this.#refused.includes(keyOf(message))) return false;
    const session = await this.#patiently(() => this.sessions.find(message));
    return !this.closing.aborted && !session?.state.seen.has(`message:${message.id}`);
  }

  async #save(): Promise<void> {
    this.#saving = true;
    for (let saved: string[] | undefined; saved !== this.#refused; ) {
      const messages = this.#refused;
      await this.#patiently(() => this.#records.set(this.platform, { messages }));
      saved = messages;
    }
    this.#saving = false;
  }

  async #patiently<T>(work: () => Promise<T>): Promise<T | undefined> {
    for (let failures = 1; !this.closing.aborted; failures++) {
      try {
        return await work();
      } catch (error) {
        if (error instanceof UnreadableRecord) break;
        await pause(backoff(failures, 100, 1000), this.closing);
      }
    }
    return undefined;
  }
}
