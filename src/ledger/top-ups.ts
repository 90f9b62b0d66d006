import type { Shortfall } from "../agent/meter.ts";
import { type Books, TOPIC } from "./books.ts";
import { grantDayOf, grantedTo } from "./caps.ts";

/** What approvers add to caps in one thread, and how other threads at those caps learn of it. */
export class ThreadTopUps {
  /** By request. */
  readonly #raised = new Map<string, { scope: string; woken: boolean }>();

  constructor(
    private readonly thread: string,
    private readonly books: Books,
  ) {}

  async add(request: string, { scope, extra, at }: Shortfall, by: string[]): Promise<void> {
    const day = this.books.day(grantDayOf(scope));
    const grant = { request: `${this.thread} ${request}`, scope, extra, by, at };
    await day.write(() => ({
      change: day.grants.has(grant.request) ? undefined : { type: "grant", grant },
      result: undefined,
    }));
    this.books.bus?.publish(TOPIC, {});
    if (!this.#raised.has(request)) this.#raised.set(request, { scope, woken: false });
  }

  /** The session is listed before the ledger is read, so a grant in between is either seen here or wakes it. */
  async watch(session: string, { scope, granted = 0 }: Shortfall): Promise<boolean> {
    await this.books.waiting?.add(scope, session);
    return grantedTo(scope, await this.books.readAround([grantDayOf(scope)])) > granted;
  }

  async wakeWaiting(): Promise<void> {
    for (const raised of this.#raised.values()) {
      if (!raised.woken) await this.books.waiting?.wake(raised.scope);
      raised.woken = true;
    }
  }
}
