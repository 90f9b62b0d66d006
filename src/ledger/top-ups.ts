import type { Shortfall } from "../agent/meter.ts";
import type { Bus } from "../scheduler/scheduler.ts";
import { topUpDayOf, topUpsTo } from "./caps.ts";
import { LEDGER_TOPIC } from "./entries.ts";
import type { Ledger } from "./ledger.ts";
import type { WaitingSessions } from "./waiting.ts";

interface ThreadTopUpsDeps {
  thread: string;
  ledger: Pick<Ledger, "day" | "readAround">;
  bus?: Bus;
  waiting?: WaitingSessions;
}

/** What approvers add to caps in one thread, and how other threads at those caps learn of it. */
export class ThreadTopUps {
  /** By request. */
  readonly #raised = new Map<string, { scope: string; woken: boolean }>();

  constructor(private readonly deps: ThreadTopUpsDeps) {}

  async add(request: string, { scope, extra, at }: Shortfall, by: string[]): Promise<void> {
    const day = this.deps.ledger.day(topUpDayOf(scope));
    const topUp = { request: `${this.deps.thread} ${request}`, scope, extra, by, at };
    await day.write(() => ({
      change: day.topUps.has(topUp.request) ? undefined : { type: "grant", grant: topUp },
      result: undefined,
    }));
    this.deps.bus?.publish(LEDGER_TOPIC, {});
    if (!this.#raised.has(request)) this.#raised.set(request, { scope, woken: false });
  }

  /** The session is listed before the ledger is read, so a top-up in between is either seen here or wakes it. */
  async watch(session: string, { scope, granted = 0 }: Shortfall): Promise<boolean> {
    await this.deps.waiting?.add(scope, session);
    return topUpsTo(scope, await this.deps.ledger.readAround([topUpDayOf(scope)])) > granted;
  }

  async wakeWaiting(): Promise<void> {
    for (const raised of this.#raised.values()) {
      if (!raised.woken) await this.deps.waiting?.wake(raised.scope);
      raised.woken = true;
    }
  }
}
