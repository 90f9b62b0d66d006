import type { Actor } from "../agent/log/inputs.ts";
import type { Usage } from "../agent/messages.ts";
import type { MeteredCall, Reservation, Shortfall } from "../agent/meter.ts";
import type { RealtimeConnection, RealtimeModel } from "../agent/models/realtime/realtime.ts";
import { KeyedMutex } from "../base/async.ts";
import type { Nano } from "../base/money.ts";
import type { ThreadMeter } from "../ledger/meter.ts";

/** A voice call is entered in the ledger in stretches of this length at most. */
export const STRETCH_MS = 30_000;
/** Each stretch also reserves this much, so that there is money left to say that there is none. */
export const GOODBYE_MS = 8000;
/** How long it waits while only the reservations of other calls are in the way. */
const WAIT_MS = 10_000;

type Used = Pick<RealtimeConnection, "takeUsage">;

/** "busy": the rest of a budget is reserved for others. */
export type Unfunded = Shortfall | "busy";

interface CallMeterDeps {
  /** The voice call's id, which is its `run` in the ledger. */
  id: string;
  meter: ThreadMeter;
  model: RealtimeModel;
  payer(): Actor;
  warn(text: string): void;
}

/** Keeps one reservation open for a voice call. If the process dies, that one stands for what was not entered. */
export class CallMeter {
  spent: Nano = 0;
  #count = 0;
  #open: { call: MeteredCall; reservation: Reservation } | undefined;
  readonly #closing = new AbortController();
  readonly #mutex = new KeyedMutex();

  constructor(private readonly deps: CallMeterDeps) {}

  /** Enters what `used` has used, and reserves the next `ms`. Resolves with why not, if it cannot. */
  renew(used: Used | undefined, worstUsage: (ms: number) => Usage, ms: number): Promise<Unfunded | undefined> {
    return this.#mutex.run(async () => {
      await this.#enter(used);
      const call = this.#call(worstUsage(ms), worstUsage(Math.min(ms, STRETCH_MS / 2)));
      const signal = AbortSignal.any([this.#closing.signal, AbortSignal.timeout(WAIT_MS)]);
      const reservation = await this.deps.meter.reserve(call, signal);
      if (!reservation) return "busy";
      if ("shortfall" in reservation) return reservation.shortfall;
      this.#open = { call, reservation };
      return undefined;
    });
  }

  close(used: Used | undefined): Promise<void> {
    this.#closing.abort();
    return this.#mutex.run(() => this.#enter(used));
  }

  async #enter(used: Used | undefined): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    const { usage, estimated = false } = used?.takeUsage() ?? {};
    if (!usage || !Object.values(usage).some(Boolean)) return open?.reservation.release();
    const { charge, warnings } = await this.deps.meter.enter(open?.call ?? this.#call(usage, usage), usage, estimated);
    this.spent += charge.cost ?? 0;
    warnings.forEach(this.deps.warn);
  }

  #call(worst: Usage, likely: Usage): MeteredCall {
    const { id, model, payer } = this.deps;
    const call = `${id}-${++this.#count}`;
    const runSpent = () => this.spent;
    return {
      call,
      at: Date.now(),
      run: id,
      user: payer(),
      purpose: "voice",
      model,
      worst,
      likely,
      runSpent,
      runGranted: 0,
    };
  }
}
