import { KeyedMutex } from "../../base/async.ts";
import { untilAborted } from "../../base/deadline.ts";
import { messageOf, SetupError } from "../../base/errors.ts";
import type { Backend } from "./backend.ts";
import { Helper, joined, type Word } from "./helper.ts";

const MOST_IDLE = 4;
const IDLE_MS = 30_000;
const ANSWER_MS = 120_000;
/** Those who waited behind a failed attempt to connect get its error, and do not each wait for their own. */
const FAILURE_HOLDS_MS = 1000;

/** An operation of helper.sh failed. */
export class OperationFailed extends Error {}

/** Looks after a container while the bot uses it. */
export interface Upkeep {
  /** Wraps each attempt to connect. */
  open(connect: () => Promise<Helper>): Promise<Helper>;
  /** Hears whether any helper is open. */
  inUse(is: boolean): void;
}

interface Request {
  signal?: AbortSignal;
  input?: Uint8Array;
  /** Anything that the operation complains of is a failure. */
  strict?: boolean;
}

/** The helpers on one other machine. They are kept for a while, since starting one costs far more than a request. */
export class RemoteMachine {
  readonly #idle = new Map<Helper, NodeJS.Timeout>();
  readonly #open = new Set<Helper>();
  /** One at a time, since sshd turns away a crowd, and one that falls idle meanwhile will do. */
  readonly #opening = new KeyedMutex();
  #failure: { error: unknown; at: number } | undefined;
  #checked = false;

  constructor(
    readonly backend: Backend,
    private readonly upkeep?: Upkeep,
  ) {}

  /** An operation's answer as it comes. */
  async *stream(words: Word[], { signal, input, strict }: Request = {}): AsyncGenerator<string> {
    const helper = await this.take(signal);
    const close = () => helper.close();
    const timer = setTimeout(close, ANSWER_MS);
    signal?.addEventListener("abort", close);
    let reusable = false;
    try {
      const { status, complaint } = yield* helper.request(words, input);
      // A failed operation may have left its input unread.
      reusable = status === 0 || !input;
      if (status !== 0 || (strict && complaint)) throw new OperationFailed(complaint || `It failed with ${status}.`);
    } catch (error) {
      throw signal?.aborted ? new Error("Stopped.") : error;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", close);
      if (reusable) this.#keep(helper);
      else this.discard(helper);
    }
  }

  /** The NUL-ended fields of an answer, a batch at a time. */
  async *fieldsOf(words: Word[], request?: Request): AsyncGenerator<string[]> {
    let rest = "";
    for await (const piece of this.stream(words, request)) {
      const fields = (rest + piece).split("\0");
      rest = (fields.pop() ?? "").slice(0, 65_536);
      yield fields;
    }
  }

  async call(words: Word[], request?: Request): Promise<string[]> {
    return (await joined(this.stream(words, request))).split("\0").slice(0, -1);
  }

  /** A helper for the caller alone, who must `discard` it. */
  async take(signal?: AbortSignal): Promise<Helper> {
    if (signal?.aborted) throw new Error("Stopped.");
    const taking = Promise.resolve(this.#takeIdle() ?? this.#opening.run(() => this.#takeOrOpen()));
    if (!signal) return taking;
    return untilAborted(taking, signal).catch((error) => {
      taking.then((helper) => this.#keep(helper)).catch(() => {});
      throw signal.aborted ? new Error("Stopped.") : error;
    });
  }

  discard(helper: Helper): void {
    clearTimeout(this.#idle.get(helper));
    this.#idle.delete(helper);
    this.#open.delete(helper);
    helper.close();
    if (this.#open.size === 0) this.upkeep?.inUse(false);
  }

  async close(): Promise<void> {
    for (const helper of this.#open) this.discard(helper);
    await this.backend.close?.();
  }

  #keep(helper: Helper): void {
    const ms = Math.min(IDLE_MS, (this.backend.container?.idleMs ?? Number.POSITIVE_INFINITY) / 4);
    if (this.#idle.size >= MOST_IDLE || helper.connection.isWornOut?.()) this.discard(helper);
    else this.#idle.set(helper, setTimeout(() => this.discard(helper), ms).unref());
  }

  #takeIdle(): Helper | undefined {
    for (const [helper, timer] of this.#idle) {
      clearTimeout(timer);
      this.#idle.delete(helper);
      if (!helper.closed) return helper;
      this.discard(helper);
    }
    return undefined;
  }

  async #takeOrOpen(): Promise<Helper> {
    const idle = this.#takeIdle();
    if (idle) return idle;
    if (this.#failure && performance.now() - this.#failure.at < FAILURE_HOLDS_MS) throw this.#failure.error;
    const connect = () => this.#connect();
    try {
      const helper = await (this.upkeep?.open(connect) ?? connect());
      this.#open.add(helper);
      this.upkeep?.inUse(true);
      return helper;
    } catch (cause) {
      const problem = `The workspace on ${this.backend.place} cannot be reached: ${messageOf(cause).replace(/[^.]$/, "$&.")}`;
      const error = cause instanceof SetupError ? cause : new SetupError(problem, this.backend.fix(problem), { cause });
      this.#failure = { error, at: performance.now() };
      throw error;
    }
  }

  async #connect(): Promise<Helper> {
    const helper = await Helper.start(await this.backend.connect());
    const lacks = this.#checked ? [] : await helper.ask(["lacks"]);
    this.#checked = lacks.length === 0;
    if (this.#checked) return helper;
    helper.close();
    throw new SetupError(
      `The workspace on ${this.backend.place} lacks ${lacks.join(", ")}.`,
      "Install that there. On Alpine: apk add bash coreutils findutils grep.",
    );
  }
}
