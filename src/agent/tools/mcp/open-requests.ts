import { AsyncLocalStorage } from "node:async_hooks";
import type { ToolContext } from "../tool.ts";

/** The clock of one request to a server. It stands still while people answer the server's questions. */
export class OpenRequest {
  readonly #late = new AbortController();
  readonly signal: AbortSignal = this.#late.signal;
  #silence: NodeJS.Timeout | undefined;
  #total: NodeJS.Timeout | undefined;
  #leftMs: number;
  #since = 0;
  #questions = 0;
  #ended = false;

  constructor(
    readonly context: ToolContext,
    /** How long it may go without a sign of life, and how long it may take in all. */
    private readonly timeout: number,
    maxDuration: number,
  ) {
    this.#leftMs = maxDuration;
    this.#resume();
  }

  /** Which limit it ran into. */
  get overdue(): "timeout" | "maxDuration" | undefined {
    return this.signal.reason;
  }

  restartTimeout(): void {
    this.#silence?.refresh();
  }

  async whilePaused<T>(ask: () => Promise<T>): Promise<T> {
    if (this.#questions++ === 0) this.#pause();
    try {
      return await ask();
    } finally {
      if (--this.#questions === 0 && !this.#ended) this.#resume();
    }
  }

  end(): void {
    this.#ended = true;
    this.#pause();
  }

  #resume(): void {
    this.#since = Date.now();
    this.#silence = setTimeout(() => this.#late.abort("timeout"), this.timeout);
    this.#total = setTimeout(() => this.#late.abort("maxDuration"), Math.max(0, this.#leftMs));
  }

  #pause(): void {
    this.#leftMs -= Date.now() - this.#since;
    clearTimeout(this.#silence);
    clearTimeout(this.#total);
    this.#silence = undefined;
  }
}

/** The requests that one server is working on, to find the one that its question belongs to. */
export class OpenRequests {
  readonly #open = new Set<OpenRequest>();
  readonly #current = new AsyncLocalStorage<OpenRequest>();

  async during<T>(request: OpenRequest, send: () => Promise<T>): Promise<T> {
    this.#open.add(request);
    try {
      return await this.#current.run(request, send);
    } finally {
      request.end();
      this.#open.delete(request);
      // While it is on, it slows every promise of the process.
      if (!this.#open.size) this.#current.disable();
    }
  }

  /**
   * `inReply` says that questions come in the reply to their request, and so in its async context. Otherwise a question
   * names no request, and it is shown only if it cannot be another thread's or another person's.
   */
  asking(inReply: boolean): OpenRequest | undefined {
    const own = inReply ? this.#current.getStore() : undefined;
    if (own) return this.#open.has(own) ? own : undefined;
    const open = [...this.#open];
    const askers = new Set(open.map(({ context }) => `${context.session} ${context.requester.id}`));
    return askers.size === 1 ? open.at(-1) : undefined;
  }

  /** Stops the clock of every request that the question may belong to. */
  pausing<T>(inReply: boolean, request: OpenRequest, ask: () => Promise<T>): Promise<T> {
    const candidates = inReply && this.#current.getStore() ? [request] : [...this.#open];
    return candidates.reduce<() => Promise<T>>((inner, each) => () => each.whilePaused(inner), ask)();
  }
}
