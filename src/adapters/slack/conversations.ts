import { z } from "zod";
import { bareId, type Place, type Target } from "../../base/place.ts";
import { type ChatMessage, PlatformError, type Until, type Upload, type View } from "../../channels/adapter.ts";
import { type Api, type Identity, refusedWith } from "./api.ts";
import { isSelf, isSpoken, SlackMessage, threadTsOf } from "./messages.ts";
import type { MessageReader } from "./reader.ts";
import { sendView } from "./render.ts";
import { share, stage } from "./upload.ts";

const HISTORY_LENGTH = 200;
const PAGE_LENGTH = 999;
/** How far this machine's clock may be ahead of Slack's. */
const SKEW_MS = 5 * 60_000;

const Posted = z.object({ ts: z.string() });
const Page = z.object({
  messages: z.array(SlackMessage.optional().catch(undefined)),
  response_metadata: z.object({ next_cursor: z.string().optional() }).optional(),
});

/** Writes and reads messages. */
export class Conversations {
  /** Uploads whose last step may have succeeded, by key. A file cannot carry a key, so `find` looks for its id. */
  readonly #unsure = new Map<string, { file: string; since: number }>();

  constructor(
    private readonly api: Api,
    private readonly self: () => Promise<Identity>,
    private readonly reader: MessageReader,
  ) {}

  async post(target: Target, view: View, key: string): Promise<string> {
    const fields = {
      channel: bareId(target.channel),
      thread_ts: threadTsOf(target),
      unfurl_links: false,
      unfurl_media: false,
      metadata: { event_type: "threadhand_post", event_payload: { key } },
    };
    return (await sendView(view, (content) => this.api.read("chat.postMessage", { ...fields, ...content }, Posted))).ts;
  }

  /** Slack keeps a message's metadata, and so its key, when an edit names none. */
  edit({ channel }: Target, ts: string, view: View): Promise<void> {
    return sendView(view, (content) => this.api.send("chat.update", { channel: bareId(channel), ts, ...content }));
  }

  remove({ channel }: Target, ts: string): Promise<void> {
    return this.api.send("chat.delete", { channel: bareId(channel), ts });
  }

  async acknowledge({ channel }: Place, timestamp: string): Promise<void> {
    try {
      await this.api.send("reactions.add", { channel: bareId(channel), timestamp, name: "eyes" });
    } catch (error) {
      if (!refusedWith(error, ["already_reacted"])) throw error;
    }
  }

  /** Only a thread can have a status, so the top level of a DM gets none. */
  async setStatus(target: Target, status: string): Promise<void> {
    const [channel_id, thread_ts] = [bareId(target.channel), threadTsOf(target)];
    if (thread_ts) await this.api.send("assistant.threads.setStatus", { channel_id, thread_ts, status });
  }

  async upload(place: Place, upload: Upload, key: string): Promise<void> {
    const earlier = this.#unsure.get(key);
    if (!earlier || !(await this.find(place, key, earlier.since))) {
      const since = Date.now();
      const file = await stage(this.api, upload);
      await share(this.api, place, file).catch((error) => {
        if (error instanceof PlatformError && error.kind === "passing") this.#unsure.set(key, { file, since });
        throw error;
      });
    }
    this.#unsure.delete(key);
  }

  async find(target: Target, key: string, since: number): Promise<string | undefined> {
    const self = await this.self();
    const file = this.#unsure.get(key)?.file;
    const carriesKey = ({ metadata, files }: SlackMessage) =>
      metadata?.event_payload?.key === key || files?.some(({ id }) => id === file);
    try {
      for await (const message of this.#read(target, since - SKEW_MS))
        if (isSelf(message, self) && carriesKey(message)) return message.ts;
    } catch (error) {
      if (!refusedWith(error, ["thread_not_found"])) throw error;
    }
    return undefined;
  }

  async history(target: Target, since = 0, until?: Until): Promise<ChatMessage[]> {
    const latest = until && ("message" in until ? until.message : (until.at / 1000).toFixed(6));
    const thread = threadTsOf(target);
    const found = new Map<string, SlackMessage>();
    for await (const message of this.#read(target, since - 1000, latest)) {
      const within = Number(message.ts) * 1000 >= since && Number(message.ts) < Number(latest ?? Infinity);
      if (isSpoken(message) && within) found.set(message.ts, message);
      if (!thread && found.size > HISTORY_LENGTH) break;
    }
    const messages = [...found.values()].sort((a, b) => Number(a.ts) - Number(b.ts));
    // The root says what a thread is about, so it is kept and the oldest replies are dropped.
    const gapAt = messages[0]?.ts === thread ? 1 : 0;
    const leftOut = messages.splice(gapAt, messages.length - HISTORY_LENGTH);
    const history = await this.reader.readAll(messages, bareId(target.channel));
    return history.map((message, index) =>
      leftOut.length && index === gapAt ? { ...message, afterGap: true } : message,
    );
  }

  /** A thread comes oldest first, with its root on every page; a channel comes newest first. */
  async *#read(target: Target, since: number, latest?: string): AsyncIterable<SlackMessage> {
    const thread = threadTsOf(target);
    const method = thread ? "conversations.replies" : "conversations.history";
    const query = {
      channel: bareId(target.channel),
      ts: thread,
      oldest: since > 0 ? (since / 1000).toFixed(6) : undefined,
      latest,
      limit: thread ? PAGE_LENGTH : HISTORY_LENGTH + 1,
      include_all_metadata: true,
    };
    let cursor: string | undefined;
    do {
      const page = await this.api.read(method, { ...query, cursor }, Page);
      yield* page.messages.filter((message) => message !== undefined);
      cursor = page.response_metadata?.next_cursor;
    } while (cursor);
  }
}
