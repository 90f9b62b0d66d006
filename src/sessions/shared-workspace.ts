import { z } from "zod";
import { sessionIdOf } from "../agent/log/state.ts";
import { KeyedMutex } from "../base/async.ts";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import type { Sessions } from "./sessions.ts";

/** A thread's changes count as work in progress this long after it made them. */
const RECENT_MS = 30 * 60_000;
const MOST_THREADS = 5;
const RENEW_MS = 60_000;

/** The newest first. `changed` is false for a call that has only asked so far, or only looked. */
const Uses = z.object({ uses: z.array(z.object({ run: z.string(), at: z.number(), changed: z.boolean() })) });

/** Which threads work in each shared workspace. It is only a hint, so two processes may overwrite each other's. */
export class SharedWorkspaces {
  readonly #records;
  readonly #writing = new KeyedMutex();

  constructor(
    store: Store,
    private readonly sessions: Sessions,
  ) {
    this.#records = new Records(store, "workspace-use", Uses);
  }

  used(workspace: string, run: string, changes: boolean): Promise<void> {
    return this.#writing.run(async () => {
      const { uses = [] } = (await this.#records.get(workspace)) ?? {};
      const isOwn = (use: { run: string }) => sessionIdOf(use.run) === sessionIdOf(run);
      const [own, at] = [uses.find(isOwn), Date.now()];
      const changed = changes || Boolean(own?.changed && at - own.at < RECENT_MS);
      if (own?.run === run && own.changed === changed && at - own.at < RENEW_MS) return;
      const others = uses.filter((use) => !isOwn(use));
      await this.#records.set(workspace, { uses: [{ run, at, changed }, ...others].slice(0, MOST_THREADS) });
    }, workspace);
  }

  /** When another thread last used the workspace, if its run is still going on or it changed something lately. */
  async otherAtWork(workspace: string, session: string): Promise<number | undefined> {
    for (const { run, at, changed } of (await this.#records.get(workspace))?.uses ?? []) {
      if (sessionIdOf(run) === session) continue;
      if (changed && Date.now() - at < RECENT_MS) return at;
      if ((await this.sessions.open(sessionIdOf(run)))?.state.active?.id === run) return at;
    }
    return undefined;
  }
}
