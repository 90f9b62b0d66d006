import { createHash } from "node:crypto";
import { KeyedMutex } from "../../base/async.ts";
import type { Place, Target } from "../../base/place.ts";
import type { Upload, View } from "../../channels/adapter.ts";
import { type Archive, keyOf } from "./archive.ts";
import type { Change, Message, Summary } from "./protocol.ts";
import { summarize } from "./summary.ts";

const CACHED_THREADS = 100;

/** A message's id follows from the key of its sender, so sending it again finds it and adds nothing. */
export function addressOf({ channel, thread }: Target, author: string, key: string): Place & { id: string } {
  const hash = createHash("sha256").update(JSON.stringify([channel, thread, author, key]));
  const id = hash.digest("hex").slice(0, 20);
  return { channel, thread: thread ?? id, id };
}

interface Sending {
  author: string;
  key: string;
  view: View;
  files?: (Upload & { mediaType: string })[];
}

/** The chat's threads. Changes to one thread happen one at a time, and watchers hear of each once it is stored. */
export class WebChat {
  readonly #mutex = new KeyedMutex();
  readonly #recent = new Map<string, Message[]>();
  /** Live frames by message id. They come many times a second, and are not worth a write each. */
  readonly #drafts = new Map<string, Message>();
  readonly #watchers = new Set<(change: Change) => void>();
  #lastAt = 0;

  constructor(private readonly archive: Archive) {}

  watch(watcher: (change: Change) => void): () => void {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  /** Oldest first. */
  thread(place: Place): Promise<Message[]> {
    return this.#inThread(place, async (messages) => [...messages]);
  }

  async message(place: Place, id: string): Promise<Message | undefined> {
    return (await this.thread(place)).find((message) => message.id === id);
  }

  /** The newest `count` threads of a channel, oldest first. */
  async channel(channel: string, count: number): Promise<{ threads: Summary[]; older: boolean }> {
    const ids = await this.archive.threadIds(channel);
    const threads = await Promise.all(ids.slice(-count).map((thread) => this.thread({ channel, thread })));
    return { threads: threads.flatMap((messages) => summarize(messages) ?? []), older: ids.length > count };
  }

  /** Shows `visit` each of a channel's newest threads, in that thread's turn, so no change comes between. */
  async visitThreads(channel: string, count: number, visit: (summary: Summary) => void): Promise<void> {
    const ids = await this.archive.threadIds(channel);
    const read = async (messages: Message[]) => {
      const summary = summarize(messages);
      if (summary) visit(summary);
    };
    await Promise.all(ids.slice(-count).map((thread) => this.#inThread({ channel, thread }, read)));
  }

  add(target: Target, { author, key, view, files = [] }: Sending): Promise<Message> {
    const address = addressOf(target, author, key);
    return this.#inThread(address, async (messages) => {
      const earlier = messages.find(({ id }) => id === address.id);
      if (earlier) return earlier;
      // Time is the order, so it never stands still or steps back.
      this.#lastAt = Math.max(Date.now(), this.#lastAt + 1, (messages.at(-1)?.at ?? 0) + 1);
      const described = files.map(({ name, mediaType, content }) => ({ name, mediaType, bytes: content.length }));
      const message = { ...address, at: this.#lastAt, author, view, files: described };
      // What led up to a card must outlast a crash as the card does.
      await this.#saveDrafts(messages);
      await this.archive.add(
        message,
        files.map(({ content }) => content),
      );
      messages.push(message);
      this.#tell({ type: "message", message }, messages);
      return message;
    });
  }

  /** False if there is no such message. */
  update(place: Place, id: string, change: (message: Message) => Partial<Message>): Promise<boolean> {
    return this.#inThread(place, async (messages) => {
      const before = messages.find((message) => message.id === id);
      if (!before) return false;
      const message = { ...before, ...change(before) };
      if (before.view.live && message.view.live && !message.view.card) {
        this.#drafts.set(id, message);
      } else {
        await this.archive.replace(message);
        this.#drafts.delete(id);
      }
      messages[messages.indexOf(before)] = message;
      this.#tell({ type: "message", message }, messages);
      return true;
    });
  }

  remove(place: Place, id: string): Promise<void> {
    return this.#inThread(place, async (messages) => {
      const message = messages.find((message) => message.id === id);
      if (message) await this.#remove(message, messages);
    });
  }

  forget(place: Place): Promise<void> {
    return this.#inThread(place, async (messages) => {
      await this.archive.removeFiles(place);
      for (const message of messages.toReversed()) await this.#remove(message, messages);
    });
  }

  /** Stores the frames that only memory holds. */
  async flush(): Promise<void> {
    for (const draft of [...this.#drafts.values()]) await this.#inThread(draft, (all) => this.#saveDrafts(all));
  }

  async #saveDrafts(messages: Message[]): Promise<void> {
    for (const message of messages.filter(({ id }) => this.#drafts.has(id))) {
      await this.archive.replace(message);
      this.#drafts.delete(message.id);
    }
  }

  async #remove(message: Message, messages: Message[]): Promise<void> {
    const { channel, thread, id } = message;
    await this.archive.remove(message);
    this.#drafts.delete(id);
    messages.splice(messages.indexOf(message), 1);
    this.#tell({ type: "removed", channel, thread, id }, messages);
  }

  #inThread<T>(place: Place, work: (messages: Message[]) => Promise<T>): Promise<T> {
    const key = keyOf(place);
    return this.#mutex.run(async () => {
      const messages =
        this.#recent.get(key) ?? (await this.archive.thread(place)).map((old) => this.#drafts.get(old.id) ?? old);
      this.#recent.delete(key);
      this.#recent.set(key, messages);
      const [oldest = ""] = this.#recent.keys();
      if (this.#recent.size > CACHED_THREADS) this.#recent.delete(oldest);
      return work(messages);
    }, key);
  }

  #tell(change: Change, messages: Message[]): void {
    const summary = summarize(messages);
    for (const watcher of this.#watchers) {
      watcher(change);
      if (summary) watcher({ type: "summary", summary });
    }
  }
}
