import type { Usage } from "../agent/messages.ts";
import {
  type RealtimeConnection,
  RealtimeError,
  type RealtimeEvent,
  type RealtimeModel,
} from "../agent/models/realtime/realtime.ts";
import { backoff, retry } from "../base/retry.ts";
import { type CallMeter, GOODBYE_MS, STRETCH_MS, type Unfunded } from "./call-meter.ts";
import { TOOLS } from "./prompts.ts";

const CONNECT_TRIES = 6;
/** A provider that keeps closing a connection will not get better by another. */
const DROPS = { most: 5, perMs: 60_000 };

/** No more can be reserved for the call. */
export class OutOfBudget extends Error {
  constructor(readonly unfunded: Unfunded) {
    super("The budget is used up.");
  }
}

interface ModelLinkDeps {
  model: RealtimeModel;
  meter: CallMeter;
  instructions(): Promise<string>;
  onEvent(event: Exclude<RealtimeEvent, { type: "closed" }>): void;
  /** There is another connection, or none. */
  changed(connection: RealtimeConnection | undefined): void;
  /** A reservation has been made. */
  funded(): void;
  /** With an `OutOfBudget`, `isFunded` says whether there is enough for a goodbye. */
  failed(error: unknown): void;
}

/** A voice call's connection to its model. It is made again after a drop, and paid for in advance. */
export class ModelLink {
  connection: RealtimeConnection | undefined;
  /** The connection whose usage is entered next. It may have closed. */
  #used: RealtimeConnection | undefined;
  #renewals = 0;
  #isReserved = false;
  #isLastStretch = false;
  #drops: number[] = [];
  #timer: NodeJS.Timeout | undefined;
  #connecting: Promise<unknown> = Promise.resolve();
  readonly #closing = new AbortController();

  constructor(private readonly deps: ModelLinkDeps) {}

  get isFunded(): boolean {
    return this.#isReserved && !this.#renewals;
  }

  /** Somebody is waiting for the first connection, so it is tried less often. */
  open(tries = 2): Promise<void> {
    const delayAfter = (error: unknown, failures: number) =>
      error instanceof RealtimeError && !error.permanent && failures < tries ? backoff(failures, 250, 5000) : undefined;
    const connecting = retry(() => this.#connect(), delayAfter, this.#closing.signal);
    this.#connecting = connecting.catch(() => {});
    return connecting;
  }

  /** Replaces the connection. The new one knows only what the thread holds. */
  reconnect(why: string): void {
    if (!this.connection) return;
    this.#disconnect();
    this.#drops = [...this.#drops.filter((at) => Date.now() - at < DROPS.perMs), Date.now()];
    if (this.#drops.length > DROPS.most || this.#isLastStretch) this.deps.failed(new RealtimeError(why, true));
    else this.open(CONNECT_TRIES).catch(this.deps.failed);
  }

  /** Enters what has been used, and reserves the next stretch. */
  renew(): void {
    const { connection } = this;
    if (connection && !this.#isLastStretch && !this.#renewals)
      this.#reserve((ms) => connection.worstUsage(ms)).catch(this.deps.failed);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#disconnect();
    await Promise.all([this.deps.meter.close(this.#used), this.#connecting]);
  }

  async #reserve(worstUsage: (ms: number) => Usage): Promise<void> {
    const { meter } = this.deps;
    clearTimeout(this.#timer);
    this.#renewals++;
    this.#isReserved = false;
    try {
      const unfunded = await meter.renew(this.#used, worstUsage, STRETCH_MS + GOODBYE_MS);
      this.#isLastStretch = unfunded !== undefined;
      const wantsGoodbye = this.connection !== undefined && unfunded !== "busy";
      this.#isReserved = !unfunded || (wantsGoodbye && !(await meter.renew(this.#used, worstUsage, GOODBYE_MS)));
      if (unfunded) throw new OutOfBudget(unfunded);
    } finally {
      this.#renewals--;
    }
    if (this.#closing.signal.aborted) return;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.renew(), STRETCH_MS);
    this.deps.funded();
  }

  async #connect(): Promise<void> {
    const { model, changed } = this.deps;
    const { signal } = this.#closing;
    const options = { instructions: await this.deps.instructions(), tools: TOOLS };
    await this.#reserve((ms) => model.worstUsage(ms, options));
    let connection: RealtimeConnection | undefined;
    let closed: RealtimeError | undefined;
    const onEvent = (event: RealtimeEvent) => {
      if (event.type === "closed") closed = new RealtimeError(event.message, event.permanent);
      if (!connection || connection !== this.connection) return;
      if (event.type !== "closed") return this.deps.onEvent(event);
      if (!event.permanent) return this.reconnect(event.message);
      this.#disconnect();
      this.deps.failed(closed);
    };
    connection = await model.connect({ ...options, onEvent, signal });
    if (signal.aborted) return connection.close();
    this.#used = connection;
    if (closed) throw closed;
    this.connection = connection;
    changed(connection);
  }

  #disconnect(): void {
    clearTimeout(this.#timer);
    this.connection?.close();
    this.connection = undefined;
    this.deps.changed(undefined);
  }
}
