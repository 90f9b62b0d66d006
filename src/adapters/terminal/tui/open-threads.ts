import { SetupError } from "../../../base/errors.ts";
import { type HeldThread, OpenThread } from "./open-thread.ts";

/** Each has a bot of its own, with its own MCP servers. */
const MOST_AT_WORK = 8;

/** The thread on the screen, and those that were left while they had work. */
export class OpenThreads {
  current: OpenThread;
  readonly #all = new Map<string, OpenThread>();

  constructor(
    first: HeldThread,
    /** Without an id, it makes a new thread. */
    private readonly hold: (id?: string) => Promise<HeldThread>,
    private readonly onChange: () => void,
  ) {
    this.current = this.#add(first);
  }

  get all(): OpenThread[] {
    return [...this.#all.values()];
  }

  /** Puts a thread on the screen, or else a new one. */
  async show(id?: string): Promise<void> {
    const known = id === undefined ? undefined : this.#all.get(id);
    if (!known && this.all.filter(({ isWorking }) => isWorking).length >= MOST_AT_WORK) {
      throw new SetupError(`${MOST_AT_WORK} threads are at work already.`, "Wait for one, or stop it.");
    }
    this.current = known ?? this.#add(await this.hold(id));
  }

  /** Lets go of the other threads that have no work, so that another terminal can open them. */
  async closeIdle(): Promise<void> {
    await this.#close(this.all.filter((thread) => thread !== this.current && !thread.isWorking));
  }

  closeAll(): Promise<void> {
    return this.#close(this.all);
  }

  async #close(threads: OpenThread[]): Promise<void> {
    for (const { id } of threads) this.#all.delete(id);
    await Promise.all(threads.map((thread) => thread.close()));
  }

  #add(held: HeldThread): OpenThread {
    const thread = new OpenThread(held, this.onChange);
    this.#all.set(thread.id, thread);
    return thread;
  }
}
