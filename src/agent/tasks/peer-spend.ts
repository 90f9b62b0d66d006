import { KeyedMutex, pause } from "../../base/async.ts";
import { unknownOutcome } from "../calls.ts";
import type { Event } from "../log/events.ts";
import type { Call } from "../log/state.ts";
import { isUnused, type MeteredCall } from "../meter.ts";
import { commit, type TaskContext } from "../runtime.ts";
import type { PeerSpend } from "../tools/tool.ts";
import { applyTopUps } from "./funds.ts";

/** However often a peer reports, the ledger hears of it no more often than this. */
const LEAST_GAP_MS = 1000;

/** Meters what a peer reports while its call runs. Each figure counts at once, and the last is entered as an estimate. */
export class PeerMeter {
  readonly #ended = new AbortController();
  readonly #turns = new KeyedMutex();
  #gap: Promise<unknown> | undefined;
  #latest: PeerSpend | undefined;
  #next: Promise<string | undefined> | undefined;

  constructor(
    private readonly context: TaskContext,
    private readonly call: Call,
    private readonly peer: string,
  ) {}

  readonly report = (spend: PeerSpend): Promise<string | undefined> => {
    this.#latest = spend;
    this.#next ??= this.#turns.run(async () => {
      await this.#gap;
      this.#gap = pause(LEAST_GAP_MS, this.#ended.signal);
      this.#next = undefined;
      if (this.#ended.signal.aborted) return undefined;
      const counted = this.#metered(this.#latest ?? spend).then((call) => this.context.meter.countSoFar(call));
      // A peer must not go on spending where that cannot be counted.
      return counted.catch(() => "a budget that cannot be read");
    });
    return this.#next;
  };

  /** Gives the events that record the charge. */
  async end(): Promise<Event[]> {
    this.#ended.abort();
    await this.#turns.run(async () => {});
    const spend = this.#latest;
    if (!spend || isUnused(spend.usage)) return [];
    const { charge, warnings } = await this.context.meter.enter(await this.#metered(spend), spend.usage, true);
    return [
      { type: "call.charged", call: this.call.id, peer: this.peer, charge },
      ...warnings.map((text): Event => ({ type: "notice.given", text })),
    ];
  }

  async #metered({ usage, price }: PeerSpend): Promise<MeteredCall> {
    const { run } = this.context;
    return {
      call: this.call.id,
      at: this.call.startedAt ?? Date.now(),
      run: run.id,
      user: { id: run.requester.id, name: run.requester.name },
      purpose: "member",
      model: { name: this.peer, provider: "agent", id: this.peer, simulated: false, price: () => price },
      worst: usage,
      likely: usage,
      runSpent: () => run.spend.cost,
      runGranted: await applyTopUps(this.context),
    };
  }
}

/** Closes a peer's call that a crash cut off, and charges the run with the last figure that the peer had reported. */
export async function recoverPeerCall(context: TaskContext, call: Call): Promise<void> {
  const charge = await context.meter.recover(call.id, call.startedAt ?? Date.now()).catch((error) => {
    // A halted run must be able to end, and the figure still counts in the ledger.
    if (!context.run.halt) throw error;
  });
  const peer = call.saved?.peer ?? call.name;
  const charged: Event[] = charge ? [{ type: "call.charged", call: call.id, peer, charge }] : [];
  await commit(context, ...charged, ...unknownOutcome(call));
}
