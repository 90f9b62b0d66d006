import type { WebChat } from "./chat.ts";
import type { Activity, Change, Summary } from "./protocol.ts";

/** How many of a channel's newest threads are read after a start. An older one counts as soon as it changes. */
const THREADS_READ = 200;

/** Keeps count of what wants attention in every channel, since a page follows only one. */
export class ActivityCounter {
  readonly #channels: Map<string, { waiting: Set<string>; lastPostAt: number }>;
  #loaded: Promise<void> | undefined;

  constructor(
    private readonly chat: WebChat,
    channels: string[],
  ) {
    this.#channels = new Map(channels.map((channel) => [channel, { waiting: new Set(), lastPostAt: 0 }]));
    chat.watch((change) => this.#follow(change));
  }

  /** The store is read on the first call, and not at start-up. */
  async read(): Promise<Activity> {
    this.#loaded ??= this.#load().catch((error) => {
      this.#loaded = undefined;
      throw error;
    });
    await this.#loaded;
    const counts = [...this.#channels].map(([channel, { waiting, lastPostAt }]) => [
      channel,
      { waiting: waiting.size, lastPostAt },
    ]);
    return Object.fromEntries(counts);
  }

  async #load(): Promise<void> {
    for (const channel of this.#channels.keys()) {
      await this.chat.visitThreads(channel, THREADS_READ, (summary) => this.#count(summary));
    }
  }

  #follow(change: Change): void {
    if (change.type === "summary") this.#count(change.summary);
    if (change.type === "removed") this.#channels.get(change.channel)?.waiting.delete(change.id);
  }

  #count({ root, state, lastPostAt }: Summary): void {
    const channel = this.#channels.get(root.channel);
    if (!channel) return;
    if (state === "waiting") channel.waiting.add(root.id);
    else channel.waiting.delete(root.id);
    channel.lastPostAt = Math.max(channel.lastPostAt, lastPostAt);
  }
}
