import { createHash } from "node:crypto";
import { z } from "zod";
import { defineTool, type Tool, type ToolContext } from "../agent/tools/tool.ts";
import { KeyedMutex } from "../base/async.ts";
import type { Redactor } from "../base/redact.ts";
import { headersIn } from "../store/directory.ts";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";

const MEMORY_CHARS = 1000;
const MOST_MEMORIES = 500;
const MOST_FOUND = 8;
/** Words, except in scripts that are written without spaces, where each character counts. */
const TERM =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{M}\p{N}])+/gu;

/** Stop words. Among a few short texts, they would outrank the words that matter. */
const FILLER = new Set(
  "a an and are at do does for how in is it of on our the to was we what when where which who".split(" "),
);

const Saved = z.object({ text: z.string(), by: z.string(), at: z.number() });
type Remembered = z.infer<typeof Saved> & { id: string };

export const memoriesIn = (store: Store) => new Records(store, "memory", Saved);

/** Encoded, so that no channel's prefix is the start of another's. */
const prefixOf = (channel: string): string => `${encodeURIComponent(channel)}:`;

/** Facts that outlive a thread. Each belongs to the channel where it was saved, and appears nowhere else. */
export class Memory {
  readonly #records: Records<z.infer<typeof Saved>>;
  readonly #saves = new KeyedMutex();

  constructor(
    private readonly store: Store,
    private readonly redactor: Redactor,
  ) {
    this.#records = memoriesIn(store);
  }

  tools(): Tool[] {
    return [
      defineTool({
        name: "memory_save",
        description: "Remember one lasting fact for later threads in this channel. Never a secret.",
        input: z.object({ text: z.string().trim().min(1).max(MEMORY_CHARS) }),
        mildest: "note",
        effect: ({ text }) => ({ acts: [{ kind: "note", subject: text }] }),
        run: ({ text }, context) => this.#saves.run(() => this.#save(text, context), context.channel),
      }),
      defineTool({
        name: "memory_search",
        description: "Search this channel's memories by keyword. An empty query gives the newest.",
        input: z.object({ query: z.string().max(MEMORY_CHARS) }),
        effect: ({ query }) => ({ acts: [{ kind: "read", subject: query }] }),
        run: ({ query }, { channel }) => this.#search(channel, query),
      }),
    ];
  }

  /** Oldest first. */
  async list(channel: string): Promise<Remembered[]> {
    const found = await Promise.all(
      (await this.#ids(channel)).map(async (id) => {
        const saved = await this.#records.get(prefixOf(channel) + id);
        return saved ? [{ id, ...saved }] : [];
      }),
    );
    return found.flat().sort((a, b) => a.at - b.at || (a.id < b.id ? -1 : 1));
  }

  async forget(channel: string, id: string): Promise<boolean> {
    const wanted = id.trim().toLowerCase();
    if (!(await this.#ids(channel)).includes(wanted)) return false;
    await this.#records.delete(prefixOf(channel) + wanted);
    return true;
  }

  async #ids(channel: string): Promise<string[]> {
    const prefix = prefixOf(channel);
    const ids: string[] = [];
    for await (const key of this.#records.ids(prefix)) ids.push(key.slice(prefix.length));
    return ids;
  }

  async #save(written: string, { channel, session, requester }: ToolContext): Promise<string> {
    if ((await headersIn(this.store).get(session))?.private) {
      throw new Error("This thread is private, and the whole channel can read a memory. Save it from an open thread.");
    }
    const text = this.redactor.text(written.toWellFormed());
    // The id comes from the text, so saving a fact twice keeps one.
    const id = createHash("sha256").update(text).digest("hex").slice(0, 8);
    const ids = await this.#ids(channel);
    if (ids.includes(id)) return `Already remembered as ${id}.`;
    if (ids.length >= MOST_MEMORIES) {
      throw new Error(
        `This channel has its limit of ${MOST_MEMORIES} memories. A person can remove some with /memory.`,
      );
    }
    await this.#records.create(prefixOf(channel) + id, { text, by: requester.name, at: Date.now() });
    return `Remembered as ${id}.`;
  }

  async #search(channel: string, query: string): Promise<string> {
    const memories = await this.list(channel);
    const found = query.match(TERM) ? await rank(memories, query) : memories.toReversed();
    const lines = found
      .slice(0, MOST_FOUND)
      .map(({ id, text, by, at }) => `[${id}, ${by}, ${new Date(at).toISOString().slice(0, 10)}] ${text}`);
    return lines.join("\n") || (memories.length ? "No memory matches." : "Nothing is remembered in this channel.");
  }
}

/** The index is built for each search: a channel's memories are few, and other machines may have changed them. */
async function rank(memories: Remembered[], query: string): Promise<Remembered[]> {
  const { default: MiniSearch } = await import("minisearch");
  const index = new MiniSearch<Remembered>({
    fields: ["text"],
    tokenize: (text) => text.match(TERM) ?? [],
    processTerm: (term) => !FILLER.has(term.toLowerCase()) && term.toLowerCase(),
  });
  await index.addAllAsync(memories, { chunkSize: 50 });
  const hits = index.search(query, { prefix: (term) => term.length > 2, fuzzy: (term) => term.length > 3 && 0.2 });
  return hits.slice(0, MOST_FOUND).flatMap((hit) => memories.filter(({ id }) => id === hit.id));
}
