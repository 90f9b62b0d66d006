import { KeyedMutex, pause } from "../../base/async.ts";
import type { Event } from "../log/events.ts";
import type { Call } from "../log/state.ts";
import type { MeteredCall, Reservation } from "../meter.ts";
import type { TaskContext } from "../runtime.ts";
import type { PeerSpend } from "../tools/tool.ts";
import { applyTopUps } from "./funds.ts";

/** However often a peer reports, the ledger hears of it no more often than this. */
const LEAST_GAP_MS = 1000;

const isNothing = ({ usage: { input, cachedInput, cacheWrite, output, billing } }: PeerSpend) =>
  input + cachedInput + cacheWrite + output + (billing?.cost ?? 0) === 0;

/**
 * Meters what a peer reports while its call runs. The latest figure is held as a reservation, so that it counts under
 * every cap and outlives a crash, and the last one is entered as an estimate.
 */
export class PeerMeter {
  readonly #at = Date.now();
  readonly #ended = new AbortController();
  readonly #turns = new KeyedMutex();
  #latest: PeerSpend | undefined;
  #next: Promise<string | undefined> | undefined;
  #held: Reservation | undefined;

  constructor(
    private readonly context: TaskContext,
    private readonly call: Call,
    private readonly peer: string,
  ) {}

  readonly report = (spend: PeerSpend): Promise<string | undefined> => {
    const isFirst = !this.#latest;
    this.#latest = spend;
    this.#next ??= this.#turns.run(async () => {
      if (!isFirst) await pause(LEAST_GAP_MS, this.#ended.signal);
      this.#next = undefined;
      // A peer must not go on spending where that cannot be counted.
      return this.#hold(this.#latest ?? spend).catch(() => "a budget that cannot be read");
    });
    return this.#next;
  };

  /** Gives the events that record the charge. */
  async end(): Promise<Event[]> {
    this.#ended.abort();
    await this.#turns.run(async () => {});
    const spend = this.#latest;
    if (!spend || isNothing(spend)) {
      await this.#held?.release();
      return [];
    }
    const { charge, warnings } = await this.context.meter.enter(await this.#metered(spend), spend.usage, true);
    return [
      { type: "call.charged", call: this.call.id, peer: this.peer, charge },
      ...warnings.map((text): Event => ({ type: "notice.given", text })),
    ];
  }

  async #hold(spend: PeerSpend): Promise<string | undefined> {
    const signal = AbortSignal.any([this.#ended.signal, this.context.workSignal]);
    if (signal.aborted) return undefined;
    const metered = await this.#metered(spend);
    await this.#held?.release();
    const outcome = await this.context.meter.reserve(metered, signal);
    this.#held = outcome && "settle" in outcome ? outcome : undefined;
    return outcome && "shortfall" in outcome ? outcome.shortfall.label : undefined;
  }

  async #metered({ usage, price }: PeerSpend): Promise<MeteredCall> {
    const { run } = this.context;
    return {
      call: this.call.id,
      at: this.#at,
      run: run.id,
      user: { id: run.requester.id, name: run.requester.name },
      purpose: "member",
      model: { name: this.peer, provider: "agent", id: this.peer, simulated: false, price: () => price },
      // The least that is more, so that a cap with nothing left refuses it.
      worst: { ...usage, output: usage.output + 1, billing: { cost: (usage.billing?.cost ?? 0) + 1 } },
      likely: usage,
      runSpent: () => run.spend.cost,
      runGranted: await applyTopUps(this.context),
    };
  }
}
