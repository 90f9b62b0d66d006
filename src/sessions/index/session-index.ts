import { z } from "zod";
import type { Limiter } from "../../base/limiter.ts";
import { LruMap } from "../../base/lru-map.ts";
import { UnreadableRecord } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";
import type { Session } from "../session.ts";
import type { Sessions } from "../sessions.ts";
import { DerivedRecords } from "./derived-records.ts";
import { blockOf, Documents, headsIn } from "./documents.ts";
import { indexKey, listedIndexKey } from "./keys.ts";
import { firstOf, type ListPosition, latestFirst, latestIn } from "./listing.ts";
import { factTermsOf, isNoTurn, type Passage, passagesOf } from "./passages.ts";
import { rank } from "./ranking.ts";
import { pack } from "./segments.ts";
import { isUnfinished, noteInputs, Summary, summarise, type ThreadFacts } from "./summary.ts";
import { factTerm, termsOf } from "./terms.ts";

const CACHED_CHANNELS = 200;
const ENTRIES_PER_DOCUMENT = 16;
const LATEST_ENTRIES = 4;
const MOST_TERMS = 12;
const MOST_CANDIDATES = 500;
const READ_AT_ONCE = 32;

interface SessionIndexDeps {
  store: Store;
  sessions: Sessions;
  limiter: Limiter;
  /** Waits a moment for updates that are due. */
  caughtUp(): Promise<void>;
}

/** A session that a search found. */
export interface Hit {
  summary: Summary;
  /** In their order: those that fit best, the thread's last ones, and some around them. */
  passages: Passage[];
  /** How well a text fits the query; 0 if not at all. */
  fitOf(text: string): number;
}

/** What to list. A session must fit all of it. */
interface Listing {
  channels: string[];
  query?: string;
  /** The id of somebody who has asked for a run. */
  requester?: string;
  /** How one of its runs has ended. */
  ending?: string;
  among?: Summary[];
  /** The first position that may be given. */
  from?: ListPosition;
  most: number;
}

/** For a `catch`: a log that cannot be read is left out of the index, and holds up nothing else. */
export function skipUnreadable(error: unknown): undefined {
  if (!(error instanceof UnreadableRecord)) throw error;
}

/** A summary of each session, the list of unfinished ones, and each channel's searchable text. All of it comes from the logs. */
export class SessionIndex {
  readonly summaries: DerivedRecords<Summary>;
  /** Says whether the sessions that were stored before the index existed are in it. */
  readonly build: DerivedRecords<{ done: boolean }>;
  readonly #unfinished;
  readonly #documents = new LruMap<Documents>(CACHED_CHANNELS);

  constructor(private readonly deps: SessionIndexDeps) {
    this.summaries = new DerivedRecords(deps.store, indexKey("summary"), Summary);
    this.build = new DerivedRecords(deps.store, indexKey("build"), z.object({ done: z.boolean() }));
    this.#unfinished = new DerivedRecords(deps.store, listedIndexKey("unfinished"), z.object({}));
  }

  /** While this holds, lists and searches may lack older sessions. */
  async isBuilding(): Promise<boolean> {
    return (await this.build.get("sessions"))?.done === false;
  }

  /**
   * Takes in what the session's log has gained. It can be cut short and repeated. Only the backfill gives `facts`. Since
   * that may run beside a newer update of the same session, it takes no session off the list of unfinished ones.
   */
  async update(session: Session, facts?: ThreadFacts): Promise<void> {
    const { id, place } = session;
    const [earlier, listed] = await Promise.all([this.summaries.get(id), this.#unfinished.get(id)]);
    if (earlier && earlier.length > session.length) await session.sync();
    const summary = summarise(session, earlier, facts);
    const changed = facts !== undefined || earlier?.length !== summary.length;
    const unfinished = isUnfinished(summary);
    if (unfinished && !listed) await this.#unfinished.set(id, {});
    if (changed) await this.#addEntries(session, summary, earlier?.length ?? 0);
    await Promise.all([
      changed && this.summaries.set(id, summary),
      listed && !unfinished && !facts && this.#unfinished.delete(id),
    ]);
    // Retention may have removed the session meanwhile, or erasure some of its text.
    const header = changed ? await this.deps.sessions.headers.get(id) : session.header;
    if (!header || header.erasures !== session.header.erasures) {
      await this.forget([id], new AbortController().signal);
      const erased = header && (await this.deps.sessions.read(id));
      if (erased) return this.update(erased, facts);
    }
    await this.#documentsOf(place.channel).seal();
  }

  /** Removes all that the index has of these sessions, whose headers must be gone already. It can be repeated. */
  async forget(ids: string[], signal: AbortSignal): Promise<void> {
    const blocksOf = new Map<string, Set<number>>();
    for (const summary of await this.summaries.getMany(ids)) {
      if (summary)
        blocksOf.set(summary.channel, new Set([...(blocksOf.get(summary.channel) ?? []), ...summary.text.blocks]));
    }
    for (const [channel, blocks] of blocksOf) {
      for (const block of blocks) await this.#documentsOf(channel).remove(block, new Set(ids), signal);
    }
    await Promise.all([this.summaries.delete(...ids), this.#unfinished.delete(...ids)]);
  }

  /**
   * The sessions that have an open card or an unfinished run, as their logs are now. It costs what it finds.
   * `unlisted` names more sessions to look at.
   */
  async unfinished(unlisted: string[] = []): Promise<Summary[]> {
    await this.caughtUp();
    const found = new Set(unlisted);
    for await (const id of this.#unfinished.ids()) found.add(id);
    const ids = [...found];
    const stored = await this.summaries.getMany(ids);
    const summaries = await Promise.all(
      ids.map((id, i) => this.#current(id, stored[i] ?? undefined).catch(skipUnreadable)),
    );
    return summaries.flatMap((summary) => (summary && isUnfinished(summary) ? summary : []));
  }

  /**
   * The channel's sessions that fit the query and that `mayShow` admits, best first. A query without terms gives the latest.
   * Passages are read from the logs, so a deleted message is neither shown nor a reason for a hit.
   */
  async *search(channel: string, query: string, mayShow: (summary: Summary) => boolean): AsyncIterable<Hit> {
    await this.deps.caughtUp();
    const terms = [...termsOf(query)].slice(0, MOST_TERMS);
    const documents = this.#documentsOf(channel);
    const { sessions, weightOf } = rank(await documents.match(terms), terms.length, MOST_CANDIDATES);
    const fitOf = (text: string) => {
      const has = termsOf(text);
      return weightOf(terms.reduce((bits, term, i) => (has.has(term) ? bits | (1 << i) : bits), 0));
    };
    const seen = new Set<string>();
    for (const numbers of sessions) {
      const best = await documents.getMany(numbers);
      const summary = best[0] && (await this.summaries.get(best[0].session));
      if (!summary || seen.has(summary.session) || !mayShow(summary)) continue;
      const positions = [...best.flatMap((document) => document.positions), ...summary.text.latest];
      const passages = await this.#passagesAt(summary, positions);
      if (!passages.some(({ text }) => !terms.length || fitOf(text))) continue;
      seen.add(summary.session);
      yield { summary, passages, fitOf };
    }
  }

  /** Waits a moment for updates that are due. */
  caughtUp(): Promise<void> {
    return this.deps.caughtUp();
  }

  /** The channels that have had a session. */
  async channels(): Promise<string[]> {
    const channels: string[] = [];
    for await (const channel of headsIn(this.deps.store).ids()) channels.push(channel);
    return channels;
  }

  /** Any one of a channel's sessions, at little cost. */
  async anyIn(channel: string): Promise<Summary | undefined> {
    const [oldest] = await this.#documentsOf(channel).sessionsOf([0]);
    const summary = oldest && (await this.summaries.get(oldest));
    if (summary) return summary;
    for await (const { summary } of this.latest({ channels: [channel], most: 1 })) return summary;
    return undefined;
  }

  /** Sessions by their latest activity, as their logs are now. A position whose session does not fit after all has no summary. */
  async *latest(listing: Listing): AsyncIterable<{ position: ListPosition; summary?: Summary }> {
    const { channels, query = "", requester, ending, among, from, most } = listing;
    const words = [...termsOf(query)].slice(0, MOST_TERMS);
    const terms = [...words];
    if (requester) terms.push(factTerm("requester", requester));
    if (ending) terms.push(factTerm("ending", ending));
    const inChannel = async (channel: string) => {
      const firsts = among && new Set(among.flatMap((each) => (each.channel === channel ? each.text.first : [])));
      if (firsts?.size === 0) return [];
      const admits = firsts && ((first: number) => firsts.has(first));
      return latestIn(await this.#documentsOf(channel).match(terms), {
        channel,
        terms: terms.length,
        from,
        admits,
        most,
      });
    };
    const positions = (await Promise.all(channels.map(inChannel))).flat().sort(latestFirst).slice(0, most);
    const read = async (position: ListPosition) => ({
      position,
      summary: await this.#summaryAt(position, words).catch(skipUnreadable),
    });
    while (positions.length) yield* await Promise.all(positions.splice(0, READ_AT_ONCE).map(read));
  }

  async #summaryAt(position: ListPosition, words: number[]): Promise<Summary | undefined> {
    const [id] = await this.#documentsOf(position[1]).sessionsOf([firstOf(position)]);
    const summary = id ? await this.summaries.get(id) : undefined;
    // An update that was cut short leaves a first document that its repetition does not use.
    if (!summary || summary.text.first !== firstOf(position)) return undefined;
    if (words.length && summary.deleted.length) {
      const passages = await this.#passagesAt(summary, [...Array(summary.length).keys()]);
      const left = termsOf(passages.map(({ text }) => text).join("\n"));
      if (!words.every((word) => left.has(word))) return undefined;
    }
    return this.#current(summary.session, summary);
  }

  async #current(id: string, summary: Summary | undefined): Promise<Summary | undefined> {
    const { sessions } = this.deps;
    if (summary && !(await sessions.logOf(id).get(summary.length))) return summary;
    const session = await sessions.open(id);
    return session && summarise(session, summary);
  }

  async #passagesAt({ session, deleted }: Summary, positions: number[]): Promise<Passage[]> {
    const log = this.deps.sessions.logOf(session);
    const inOrder = [...new Set(positions)].sort((a, b) => a - b);
    const entries = await Promise.all(inOrder.map((position) => log.get(position).catch(skipUnreadable)));
    return entries
      .flatMap((entry) => (entry ? passagesOf(entry) : []))
      .filter(({ input = "" }) => !deleted.includes(input));
  }

  /** Adds the entries from `from` on to the summary, and their terms to the channel's documents. */
  async #addEntries(session: Session, summary: Summary, from: number): Promise<void> {
    const { text } = summary;
    let [positions, terms, at] = [[] as number[], new Set<number>(), summary.startedAt];
    const append = async () => {
      const document = { session: session.id, first: text.first, at, positions, terms: pack(Uint32Array.from(terms)) };
      const number = await this.#documentsOf(summary.channel).append(document);
      text.first ??= number;
      text.blocks = [...new Set([...text.blocks, blockOf(number)])];
      text.latest = [...text.latest, ...positions].slice(-LATEST_ENTRIES);
      [positions, terms] = [[], new Set()];
    };
    let position = from;
    for await (const entry of session.log.read(from)) {
      if (position >= summary.length) break;
      noteInputs(summary, entry, session);
      const passages = isNoTurn(entry, text.otherCalls) ? [] : passagesOf(entry);
      for (const term of termsOf(passages.map((passage) => passage.text).join("\n"))) terms.add(term);
      for (const term of factTermsOf(entry)) terms.add(term);
      at = entry.at;
      if (passages.length && positions.push(position) === ENTRIES_PER_DOCUMENT) await append();
      position++;
    }
    // A session without text gets a document too, since the documents are also how a channel's sessions are listed.
    if (positions.length || terms.size || text.first === undefined) await append();
  }

  #documentsOf(channel: string): Documents {
    const documents = this.#documents.get(channel) ?? new Documents(this.deps.store, this.deps.limiter, channel);
    this.#documents.set(channel, documents);
    return documents;
  }
}
