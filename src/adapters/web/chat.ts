import { createHash } from "node:crypto";
import { KeyedMutex } from "../../base/async.ts";
import { LruMap } from "../../base/lru-map.ts";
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

interface NewMessage {
  author: string;
  key: string;
  view: View;
  files?: (Upload & { mediaType: string })[];
}

/** The chat's threads. Changes to one thread happen one at a time, and watchers hear of each once it is stored. */
export class WebChat {
  readonly #mutex = new KeyedMutex();
  readonly #recent = new LruMap<Message[]>(CACHED_THREADS);
  /** The latest redraw of each draft, by message id. Redraws come many times a second, and are not worth a write each. */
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

  /** Calls `visit` for each of a channel's newest threads. It holds the thread's lock, so the summary is current. */
  async visitThreads(channel: string, count: number, visit: (summary: Summary) => void): Promise<void> {
    const ids = await this.archive.threadIds(channel);
    const read = async (messages: Message[]) => {
      const summary = summarize(messages);
      if (summary) visit(summary);
    };
    await Promise.all(ids.slice(-count).map((thread) => this.#inThread({ channel, thread }, read)));
  }

  add(target: Target, { author, key, view, files = [] }: NewMessage): Promise<Message> {
    const address = addressOf(target, author, key);
    return this.#inThread(address, async (messages) => {
      const earlier = messages.find(({ id }) => id === address.id);
      if (earlier) return earlier;
      // Messages are sorted by time, so each gets a later one than the last, whatever the clock says.
      this.#lastAt = Math.max(Date.now(), this.#lastAt + 1, (messages.at(-1)?.at ?? 0) + 1);
      const described = files.map(({ name, mediaType, content }) => ({ name, mediaType, bytes: content.length }));
      const message = { ...address, at: this.#lastAt, author, view, files: described };
      // The draft above a card explains it, so it must survive a crash too.
      await this.#saveDrafts(messages);
      await this.archive.add(message, files);
      messages.push(message);
      this.#broadcast({ type: "message", message }, messages);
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
      this.#broadcast({ type: "message", message }, messages);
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

  /** Stores the drafts that only memory holds. */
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
    this.#broadcast({ type: "removed", channel, thread, id }, messages);
  }

  #inThread<T>(place: Place, work: (messages: Message[]) => Promise<T>): Promise<T> {
    const key = keyOf(place);
    return this.#mutex.run(async () => {
      const messages =
        this.#recent.get(key) ?? (await this.archive.thread(place)).map((old) => this.#drafts.get(old.id) ?? old);
      this.#recent.set(key, messages);
      return work(messages);
    }, key);
  }

  #broadcast(change: Change, messages: Message[]): void {
    const summary = summarize(messages);
    for (const watcher of this.#watchers) {
      watcher(change);
      if (summary) watcher({ type: "summary", summary });
    }
  }
}
