import { LONGEST_TIMER_MS } from "../../base/async.ts";
import { formatDuration } from "../../base/units.ts";
import { type ApiError, apiErrorOf } from "./api-error.ts";
import type { Endpoint } from "./endpoint.ts";
import { failureOf, networkFailure, unsentFailure } from "./failure.ts";
import type { ModelFailure, ToolSpec } from "./model.ts";
import { type Exchange, exchanges } from "./transport.ts";

/** How long keep-alives alone hold a call open. DeepSeek sends them for up to ten minutes. */
const KEEP_ALIVE_MS = 15 * 60_000;
const MOST_MB = 100;

/** One request to a provider. Its signal aborts on a stop, on silence and on a failure, which closes the socket. */
export class Attempt {
  readonly #controller = new AbortController();
  readonly #abort = () => this.#controller.abort();
  readonly #noBytes: NodeJS.Timeout;
  readonly #noEvents: NodeJS.Timeout;
  readonly #exchange: Exchange = { begun: false, mayBeBilled: false, onBytes: (chunk) => this.#received(chunk) };
  readonly signal: AbortSignal = this.#controller.signal;
  #bytes = 0;
  #lastBytes = "";
  #gaveUp: ModelFailure | undefined;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly stop: AbortSignal,
    stallMs: number,
  ) {
    const after = (ms: number, what: string) => {
      const fix = `If it needs longer, raise models.${endpoint.name}.stallTimeout.`;
      const message = `The model sent ${what} for ${formatDuration(ms)}. ${fix}`;
      return setTimeout(() => this.#giveUp({ kind: "passing", message }), Math.min(ms, LONGEST_TIMER_MS));
    };
    this.#noBytes = after(stallMs, "nothing");
    this.#noEvents = after(Math.max(stallMs, KEEP_ALIVE_MS), "only keep-alives");
    exchanges.set(this.signal, this.#exchange);
    stop.addEventListener("abort", this.#abort);
    if (stop.aborted) this.#abort();
  }

  get mayBeBilled(): boolean {
    return this.#exchange.mayBeBilled;
  }

  /** The connection ended before the body did. */
  get broke(): boolean {
    return this.#exchange.broke !== undefined;
  }

  /** The stream ended with the mark that Chat Completions servers put after a whole answer. */
  get sawDone(): boolean {
    return /\ndata: ?\[DONE\]\s*$/.test(this.#lastBytes);
  }

  eventArrived(): void {
    this.#noEvents.refresh();
  }

  /** Rejects on an abort even if `work` goes on, since a cloud's library takes no signal while it fetches a token. */
  unlessAborted<T>(work: PromiseLike<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.signal.addEventListener("abort", () => reject(this.signal.reason), { once: true });
      work.then(resolve, reject);
    });
  }

  hangUp(): void {
    this.#abort();
  }

  /** Names what went wrong, and hangs up. */
  fail(error: unknown, tools: readonly ToolSpec[] = []): { failure: ModelFailure; apiError?: ApiError } {
    const { begun, broke } = this.#exchange;
    this.#abort();
    if (this.stop.aborted) return { failure: { kind: "aborted", message: "Stopped." } };
    if (this.#gaveUp) return { failure: this.#gaveUp };
    if (!begun) return { failure: unsentFailure(error, this.endpoint) };
    const apiError = error === undefined ? undefined : apiErrorOf(error);
    if (apiError) return { failure: failureOf(apiError, this.endpoint, tools), apiError };
    return { failure: networkFailure(broke ?? error, this.endpoint) };
  }

  end(): void {
    clearTimeout(this.#noBytes);
    clearTimeout(this.#noEvents);
    this.stop.removeEventListener("abort", this.#abort);
  }

  #received(chunk: Buffer): void {
    this.#noBytes.refresh();
    this.#lastBytes = (this.#lastBytes + chunk.toString("latin1", Math.max(0, chunk.length - 32))).slice(-32);
    this.#bytes += chunk.length;
    if (this.#bytes <= MOST_MB * 1e6) return;
    const fix = `Check models.${this.endpoint.name}.baseUrl.`;
    this.#giveUp({ kind: "permanent", message: `The model server sent over ${MOST_MB} MB for one answer. ${fix}` });
  }

  #giveUp(failure: ModelFailure): void {
    this.#gaveUp ??= failure;
    this.#abort();
  }
}
