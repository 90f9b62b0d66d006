import { z } from "zod";
import { Form } from "../../base/form.ts";
import { bareId, type Place } from "../../base/place.ts";
import { ACTIONS, type Upload } from "../../channels/adapter.ts";
import { Records } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";
import { type Message, RATINGS } from "./protocol.ts";

const Action = z.enum(ACTIONS);
const Control = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("button"),
    label: z.string(),
    action: Action,
    style: z.enum(["primary", "danger"]).optional(),
  }),
  z.object({ type: z.literal("text"), label: z.string(), action: Action, prompt: z.string(), form: Form.optional() }),
  z.object({ type: z.literal("options"), labels: z.array(z.string()), multiple: z.boolean() }),
]);

export const StoredMessage = z.object({
  id: z.string(),
  channel: z.string(),
  thread: z.string(),
  at: z.number(),
  author: z.string(),
  view: z.object({
    text: z.string(),
    code: z.object({ text: z.string(), language: z.string() }).optional(),
    footer: z.string().optional(),
    card: z.object({ request: z.string(), controls: z.array(Control) }).optional(),
    live: z.boolean().optional(),
    stoppable: z.boolean().optional(),
    askedIn: z.string().optional(),
  }),
  files: z.array(z.object({ name: z.string(), mediaType: z.string(), bytes: z.number() })),
  seen: z.boolean().optional(),
  stoppedBy: z.array(z.string()).optional(),
  ratings: z.record(z.string(), z.enum(RATINGS)).optional(),
});

const CHUNK_BYTES = 256 * 1024;

export const keyOf = ({ channel, thread }: Place): string => `${bareId(channel)}:${thread}:`;
const rootKey = ({ channel, at, id }: Message) => `${bareId(channel)}:${String(at).padStart(15, "0")}:${id}`;
export const fileKey = (message: Message, index: number): string => `${keyOf(message)}${message.id}:${index}:`;

/** The chat in the store. A thread's keys share a prefix, so nothing but that thread is read to show or delete it. */
export class Archive {
  readonly #messages: Records<Message>;
  /** Only the keys matter: they order a channel's threads by age. */
  readonly #roots: Records<object>;
  readonly #chunks: Records<{ base64: string }>;

  constructor(store: Store) {
    this.#messages = new Records(store, "webmessage", StoredMessage);
    this.#roots = new Records(store, "webroot", z.object({}));
    this.#chunks = new Records(store, "webfile", z.object({ base64: z.string() }));
  }

  /** Oldest first. */
  async thread(place: Place): Promise<Message[]> {
    const ids = await collect(this.#messages.ids(keyOf(place)));
    const messages = await Promise.all(ids.map((id) => this.#messages.get(id)));
    return messages.filter((message) => message !== undefined).sort((a, b) => a.at - b.at);
  }

  async *all(): AsyncIterable<Message> {
    for await (const id of this.#messages.ids()) {
      const message = await this.#messages.get(id);
      if (message) yield message;
    }
  }

  /** The ids of a channel's threads, oldest first. */
  async threadIds(channel: string): Promise<string[]> {
    const keys = await collect(this.#roots.ids(`${bareId(channel)}:`));
    return [...new Set(keys.sort().map((key) => key.slice(key.lastIndexOf(":") + 1)))];
  }

  /** The message goes last, so that one which exists is whole and listed. */
  async add(message: Message, files: Upload[]): Promise<void> {
    for (const [index, { content }] of files.entries()) {
      for (let chunk = 0; chunk * CHUNK_BYTES < content.length; chunk++) {
        const bytes = content.subarray(chunk * CHUNK_BYTES, (chunk + 1) * CHUNK_BYTES);
        await this.#chunks.set(fileKey(message, index) + chunk, { base64: Buffer.from(bytes).toString("base64") });
      }
    }
    if (message.id === message.thread) await this.#roots.set(rootKey(message), {});
    await this.replace(message);
  }

  replace(message: Message): Promise<void> {
    return this.#messages.set(keyOf(message) + message.id, message);
  }

  async *content(key: string, bytes: number): AsyncIterable<Uint8Array> {
    for (let chunk = 0; chunk * CHUNK_BYTES < bytes; chunk++) {
      const stored = await this.#chunks.get(key + chunk);
      if (!stored) throw new Error("The file has been deleted.");
      yield Buffer.from(stored.base64, "base64");
    }
  }

  async remove(message: Message): Promise<void> {
    await this.removeFilesOf(message);
    if (message.id === message.thread) await this.#roots.delete(rootKey(message));
    await this.#messages.delete(keyOf(message) + message.id);
  }

  removeFilesOf(message: Message): Promise<void> {
    return this.#deleteChunks(`${keyOf(message)}${message.id}:`);
  }

  /** Deletes every file of a thread, even one whose message a crash kept from being stored. */
  removeFiles(place: Place): Promise<void> {
    return this.#deleteChunks(keyOf(place));
  }

  async #deleteChunks(prefix: string): Promise<void> {
    for (const id of await collect(this.#chunks.ids(prefix))) await this.#chunks.delete(id);
  }
}

async function collect(ids: AsyncIterable<string>): Promise<string[]> {
  const all: string[] = [];
  for await (const id of ids) all.push(id);
  return all;
}
