import { z } from "zod";
import { digest } from "../base/ids.ts";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";

/** The queue that runs this process's sessions. A sidecar has its own, and no other may wake its sessions. */
export interface RunQueue {
  name: string;
  wake(session: string): Promise<void>;
}

/** Longer than a month, which is the longest period of a cap. */
export const WAITING_KEEP_MS = 33 * 86_400_000;

export const waitingIn = (store: Store) => new Records(store, "ledger-waiting", z.object({ at: z.number() }));

/** The sessions that are parked at a cap, so that raising it in one thread can wake the others. */
export class WaitingSessions {
  readonly #records;

  constructor(
    store: Store,
    private readonly runs: RunQueue,
  ) {
    this.#records = waitingIn(store);
  }

  add(scope: string, session: string): Promise<void> {
    return this.#records.set(this.#prefixOf(scope) + session, { at: Date.now() });
  }

  /** Records stay until retention takes them, since a session may be parked at the same cap again by now. */
  async wake(scope: string): Promise<void> {
    const prefix = this.#prefixOf(scope);
    for await (const id of this.#records.ids(prefix)) await this.runs.wake(id.slice(prefix.length));
  }

  #prefixOf(scope: string): string {
    return `${digest(`${this.runs.name} ${scope}`)}:`;
  }
}
