import type { Input, ToFetch } from "../../agent/log/inputs.ts";
import { KeyedMutex } from "../../base/async.ts";
import { escapeMarkdown } from "../../base/markdown.ts";
import type { Queue } from "../../scheduler/scheduler.ts";
import { BOT, type Inbox } from "../../sessions/inbox.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Notifier } from "../notifier.ts";
import type { ChatReader } from "../reading/chat-reader.ts";
import type { Attachments } from "./attachments.ts";
import type { History } from "./history.ts";

interface FetcherDeps {
  /** Its pending wakes name the sessions that have something to fetch, which is how a restart finds them. */
  queue: Queue;
  sessions: Sessions;
  inbox: Inbox;
  history: History;
  attachments: Attachments;
  chatReader: ChatReader;
  notifier: Notifier;
}

/** Fetches what a session lacks from the platform: a request's files and context, and the answers to its model's calls. */
export class Fetcher {
  readonly #mutex = new KeyedMutex();
  #stopped = false;

  constructor(private readonly deps: FetcherDeps) {}

  start(): Promise<void> {
    const { queue, sessions, chatReader, notifier } = this.deps;
    return queue.serve(async (id) => {
      const session = await sessions.open(id);
      if (!session) return;
      await notifier.answer(session);
      await chatReader.answer(session, () => this.#stopped);
      for (const { input, toFetch } of [...session.state.queue])
        if (toFetch) await this.#fetch(session, input, toFetch);
    });
  }

  /** What is not fetched by now stays pending for the next gateway. */
  stop(): void {
    this.#stopped = true;
    this.deps.queue.drain().catch(() => {});
  }

  /** Resolves once `store` has stored the request. `done` follows the fetch, and never rejects: the queue retries it. */
  async storeThenFetch(session: Session, job: string, toFetch: ToFetch, store: () => Promise<void>) {
    let done = Promise.resolve();
    await this.deps.queue.wake(session.id, async () => {
      await store();
      // The fetch uses the original `toFetch`, because the stored copy is redacted and a file's address may hold a token.
      done = this.#fetch(session, job, toFetch).catch(() => {});
    });
    return { done };
  }

  #fetch(session: Session, job: string, toFetch: ToFetch): Promise<void> {
    const { inbox, history, attachments } = this.deps;
    return this.#mutex.run(async () => {
      if (!session.state.queue.some((run) => run.input === job && run.toFetch)) return;
      const earlier = toFetch.history ? await history.earlier(session, toFetch.message, toFetch.at) : [];
      const quoted = toFetch.repliesTo ? await history.quoted(session, job, toFetch.repliesTo, earlier) : [];
      const { files, problems } = await attachments.save(session, toFetch.files);
      // A download that failed because the bot is going down has not really failed.
      if (this.#stopped) throw new Error("The gateway stopped before a request's files were fetched.");
      const warning = `⚠ ${escapeMarkdown(problems.join(" "))}`;
      const notices: Input[] = problems.length
        ? [{ type: "notice", id: `files:${job}`, actor: BOT, text: warning }]
        : [];
      const fetched: Input = { type: "fetched", id: `fetched:${job}`, actor: BOT, job, files, problems };
      await inbox.submit(session, [...earlier, ...quoted, ...notices, fetched]);
    }, session.id);
  }
}
