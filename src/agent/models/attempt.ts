import { formatDuration } from "../../base/units.ts";
import { type Endpoint, failureOf } from "./failure.ts";
import type { ModelFailure } from "./model.ts";
import { mayBeBilled } from "./transport.ts";

/** One request to a provider. Its signal aborts on a stop, on silence and on a failure, which closes the socket. */
export class Attempt {
  readonly #controller = new AbortController();
  readonly #abort = () => this.#controller.abort();
  readonly #silence: NodeJS.Timeout;
  readonly signal: AbortSignal = this.#controller.signal;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly stop: AbortSignal,
    private readonly stallMs: number,
  ) {
    this.#silence = setTimeout(this.#abort, Math.min(stallMs, 2 ** 31 - 1));
    stop.addEventListener("abort", this.#abort);
    if (stop.aborted) this.#abort();
  }

  get billed(): boolean {
    return mayBeBilled(this.signal);
  }

  heard(): void {
    this.#silence.refresh();
  }

  /** Names what went wrong, and hangs up. */
  fail(error: unknown): ModelFailure {
    const stalled = this.signal.aborted;
    this.#abort();
    if (this.stop.aborted) return { kind: "aborted", message: "Stopped." };
    if (!stalled) return failureOf(error, this.endpoint);
    const fix = `If it needs longer, raise models.${this.endpoint.name}.stallTimeout.`;
    return { kind: "passing", message: `The model sent nothing for ${formatDuration(this.stallMs)}. ${fix}` };
  }

  end(): void {
    clearTimeout(this.#silence);
    this.stop.removeEventListener("abort", this.#abort);
  }
}
