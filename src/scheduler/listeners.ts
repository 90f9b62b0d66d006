import type { Logger } from "pino";

type Listener = (message: unknown) => void;

/** Who in this process listens to which topic. One that throws harms neither the publisher nor the others. */
export class Listeners {
  readonly #topics = new Map<string, Set<Listener>>();

  constructor(private readonly log: Logger) {}

  add(topic: string, listener: Listener): () => void {
    const listeners = this.#topics.get(topic) ?? new Set();
    // Wrapped, so that a function which subscribes twice has to stop twice.
    const entry: Listener = (message) => listener(message);
    this.#topics.set(topic, listeners.add(entry));
    return () => {
      if (listeners.delete(entry) && listeners.size === 0) this.#topics.delete(topic);
    };
  }

  has(topic: string): boolean {
    return this.#topics.has(topic);
  }

  topics(): string[] {
    return [...this.#topics.keys()];
  }

  emit(topic: string, message: unknown): void {
    for (const listener of this.#topics.get(topic) ?? []) {
      try {
        listener(message);
      } catch (err) {
        this.log.error({ err, topic }, "A bus listener failed");
      }
    }
  }
}
