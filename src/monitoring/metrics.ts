import type { Logger } from "pino";
import type { Reading, Sample } from "./definitions.ts";
import type { createRegistry } from "./registry.ts";

const MOST_WAITING = 2000;

/** Takes samples from the start, and loads prom-client only at the first scrape or when many have piled up. */
export class Metrics {
  readonly #waiting: Sample[] = [];
  #registry: Promise<ReturnType<typeof createRegistry>> | undefined;

  constructor(private readonly log: Logger) {}

  add(...[name, value, ...labels]: Sample): void {
    // A duration can be negative where two machines' clocks disagree.
    if (this.#waiting.push([name, Math.max(0, value), ...labels]) !== MOST_WAITING) return;
    this.#flush().catch((error) => this.log.error({ err: error }, "metrics could not be kept"));
  }

  async respond(readings: Reading[]): Promise<Response> {
    return (await this.#flush()).respond(readings);
  }

  async #flush() {
    this.#registry ??= import("./registry.ts").then(({ createRegistry }) => createRegistry());
    const registry = await this.#registry;
    for (const sample of this.#waiting.splice(0)) registry.add(sample);
    return registry;
  }
}
