import { AsyncLocalStorage } from "node:async_hooks";
import type { ToolContext } from "../tool.ts";

/** The clock of one request to a server. It stands still while people answer the server's questions. */
export class OpenRequest {
  readonly #late = new AbortController();
  readonly signal: AbortSignal = this.#late.signal;
  #timer: NodeJS.Timeout | undefined;
  #leftMs: number;
  #since = Date.now();
  #questions = 0;
  #ended = false;

  constructor(
    readonly context: ToolContext,
    /** How long it may go without a sign of life, and how long it may take in all. */
    private readonly timeout: number,
    maxDuration: number,
  ) {
    this.#leftMs = maxDuration;
    this.restartTimeout();
  }

  /** Which limit it ran into. */
  get overdue(): "timeout" | "maxDuration" | undefined {
    return this.signal.reason;
  }

  restartTimeout(): void {
    clearTimeout(this.#timer);
    if (this.#questions || this.#ended) return;
    const leftMs = this.#leftMs - (Date.now() - this.#since);
    const limit = leftMs < this.timeout ? "maxDuration" : "timeout";
    this.#timer = setTimeout(() => this.#late.abort(limit), Math.max(0, Math.min(leftMs, this.timeout)));
  }

  async whilePaused<T>(ask: () => Promise<T>): Promise<T> {
    if (this.#questions++ === 0) this.#leftMs -= Date.now() - this.#since;
    clearTimeout(this.#timer);
    try {
      return await ask();
    } finally {
      if (--this.#questions === 0) this.#since = Date.now();
      this.restartTimeout();
    }
  }

  end(): void {
    this.#ended = true;
    clearTimeout(this.#timer);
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
