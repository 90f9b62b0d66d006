import { LruMap } from "../../base/lru-map.ts";
import { PlatformError } from "../../channels/adapter.ts";

const CACHE_SIZE = 5000;

/** Remembers answers, and lets askers share a call in flight. A failure is not remembered, but a rate limit is. */
export class Lookup<T> {
  readonly #answers = new LruMap<{ at: number; value: Promise<T> }>(CACHE_SIZE);
  #limitedUntil = 0;

  constructor(private readonly load: (id: string) => Promise<T>) {}

  get size(): number {
    return this.#answers.size;
  }

  get(id: string, maxAgeMs: number): Promise<T> {
    const now = Date.now();
    const known = this.#answers.get(id);
    if (known && now - known.at < maxAgeMs) return known.value;
    if (now < this.#limitedUntil)
      return Promise.reject(new PlatformError("limited", "Slack is limiting look-ups.", this.#limitedUntil - now));

    const entry = { at: now, value: this.load(id) };
    this.#answers.set(id, entry);
    entry.value.catch((error) => {
      if (this.#answers.get(id) === entry) this.#answers.delete(id);
      if (error instanceof PlatformError && error.kind === "limited")
        this.#limitedUntil = Date.now() + error.retryAfterMs;
    });
    return entry.value;
  }
}
