import type { Input, ToFetch } from "../../agent/log/inputs.ts";
import { KeyedMutex } from "../../base/async.ts";
import { escapeMarkdown } from "../../base/markdown.ts";
import type { Queue } from "../../scheduler/scheduler.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { BOT, type Intake } from "./intake.ts";
import { earlierRemarks, quotedRemarks, type Reader, saveFiles } from "./surroundings.ts";

interface Dependencies {
  /** Its pending wakes name the sessions that have something to fetch, which is how a restart finds them. */
  queue: Queue;
  sessions: Sessions;
  intake: Intake;
  readerOf(channel: string): Reader;
}

/** Fetches a stored request's files and context from the platform, and then lets its run start. */
export class Fetcher {
  readonly #sessions = new KeyedMutex();
  #stopped = false;

  constructor(private readonly dependencies: Dependencies) {}

  start(): Promise<void> {
    const { queue, sessions } = this.dependencies;
    return queue.serve(async (id) => {
      const session = await sessions.open(id);
      if (!session) return;
      for (const { input, toFetch } of [...session.state.queue])
        if (toFetch) await this.#fetch(session, input, toFetch);
    });
  }

  /** What is not fetched by now stays pending for the next gateway. */
  stop(): void {
    this.#stopped = true;
    this.dependencies.queue.drain().catch(() => {});
  }

  /** Resolves once `store` has. `done` never rejects, since the queue tries again. */
  async storeThenFetch(session: Session, job: string, toFetch: ToFetch, store: () => Promise<void>) {
    let done = Promise.resolve();
    await this.dependencies.queue.wake(session.id, async () => {
      await store();
      // From the original, because the stored copy is redacted and a file's address may hold a token.
      done = this.#fetch(session, job, toFetch).catch(() => {});
    });
    return { done };
  }

  #fetch(session: Session, job: string, toFetch: ToFetch): Promise<void> {
    const { intake, readerOf } = this.dependencies;
    return this.#sessions.run(async () => {
      if (!session.state.queue.some((run) => run.input === job && run.toFetch)) return;
      const reader = readerOf(session.place.channel);
      const earlier = toFetch.history ? await earlierRemarks(reader, session, toFetch.message, toFetch.at) : [];
      const quoted = toFetch.repliesTo ? await quotedRemarks(reader, session, job, toFetch.repliesTo, earlier) : [];
      const { files, problems } = await saveFiles(reader, session, toFetch.files);
      // A download that failed because the bot is going down has not really failed.
      if (this.#stopped) throw new Error("The gateway stopped before a request's files were fetched.");
      const warning = `⚠ ${escapeMarkdown(problems.join(" "))}`;
      const told: Input[] = problems.length ? [{ type: "notice", id: `files:${job}`, actor: BOT, text: warning }] : [];
      const fetched: Input = { type: "fetched", id: `fetched:${job}`, actor: BOT, job, files, problems };
      await intake.submit(session, [...earlier, ...quoted, ...told, fetched]);
    }, session.id);
  }
}
