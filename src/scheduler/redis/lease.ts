/** How long Redis keeps a job or a permit for a holder that has gone quiet. */
export const LEASE_MS = 5000;
export const RENEW_MS = 1000;
/** The holder gives up this much sooner, so that it stops before its successor starts. */
const MARGIN_MS = 500;

/** The holder's side of a lease. It is lost when a renewal is refused, and also when none gets through. */
export class Lease {
  readonly #lost = new AbortController();
  readonly signal: AbortSignal = this.#lost.signal;
  readonly #timer = setTimeout(() => this.lose(), LEASE_MS - MARGIN_MS);
  #ended = false;

  renewed(): void {
    if (!this.#ended) this.#timer.refresh();
  }

  lose(): void {
    if (this.#ended) return;
    this.end();
    this.#lost.abort();
  }

  end(): void {
    this.#ended = true;
    clearTimeout(this.#timer);
  }
}
