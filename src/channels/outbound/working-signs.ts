import { HEAD_START_MS } from "../../agent/head-start.ts";
import { Wakeup } from "../../base/async.ts";
import { LruMap } from "../../base/lru-map.ts";
import type { Target } from "../../base/place.ts";
import { type Adapter, PlatformError } from "../adapter.ts";
import { hasChannel } from "./channel-fallback.ts";
import type { Pacer, SlotRequest } from "./pacer.ts";

/** A thread is usually made within this time, and then the sign belongs there and not in its channel. */
const THREAD_MS = 400;
/** After a refusal, as for a missing scope, the channel is left alone for this long. */
const REST_MS = 60_000;
const RETRY_MS = 2000;
const REMEMBERED = 5000;

interface Sign {
  wanted?: Target;
  /** Where it was last asked for, and when that must be repeated. */
  shown?: { target: Target; until: number };
  /** It was wanted in the channel, while its thread was being made, and has not been shown anywhere yet. */
  beganInChannel?: boolean;
  wakeup: Wakeup;
}

/**
 * The platform's own sign that the bot is at work: Slack's thinking status, Discord's typing. Nothing waits for these
 * calls, and none that fails matters, since a sign fades by itself.
 */
export class WorkingSigns {
  readonly #signs = new LruMap<Sign>(REMEMBERED);
  readonly #restsUntil = new LruMap<number>(REMEMBERED);
  /** Those with a call under way, or waiting for a slot. */
  readonly #busy = new Set<Sign>();
  #closed = false;

  constructor(
    private readonly adapter: Adapter,
    private readonly pacer: Pacer,
  ) {}

  /** Shows a session's sign at `target`, or without one takes it down. A sign lasts only while this is repeated. */
  set(session: string, target: Target | undefined): void {
    const known = this.#signs.get(session);
    if (!this.adapter.showWorking || !(known || target)) return;
    const sign = known ?? { wakeup: new Wakeup(), beganInChannel: target?.thread === undefined };
    this.#signs.set(session, sign);
    const moved = !isSame(sign.wanted, target);
    sign.wanted = target;
    if (!this.#busy.has(sign)) void this.#keep(session, sign);
    else if (moved) sign.wakeup.notify();
  }

  close(): void {
    this.#closed = true;
    for (const { wakeup } of this.#busy) wakeup.notify();
  }

  async #keep(session: string, sign: Sign): Promise<void> {
    this.#busy.add(sign);
    for (let call = this.#next(sign); call; call = this.#next(sign)) {
      const { target, show } = call;
      const slot = await this.pacer.acquire(this.#requestsFor(sign, target, show), sign.wakeup);
      const due = this.#next(sign);
      if (!slot || due?.show !== show || !isSame(due.target, target)) slot?.giveBack();
      else
        await slot
          .use(() => this.#write(sign, slot.request.target, show))
          .catch((error) => this.#failed(sign, target, error));
    }
    this.#busy.delete(sign);
    if (!sign.wanted) this.#signs.delete(session);
  }

  #requestsFor(sign: Sign, target: Target, show: boolean): SlotRequest[] {
    const { channel, thread } = target;
    const since = Date.now();
    const request = { operation: "status", target, since } as const;
    if (!show) return [{ ...request, rank: "update" }];
    // One sign in a channel serves all who wait for a thread there, so it is worth a place at the front.
    const shared = { ...request, target: { channel }, rank: "card", notBefore: since + THREAD_MS } as const;
    if (thread === undefined) return [shared];
    // In a crowd, making the threads uses up the limit that their own signs need.
    const mayShare =
      sign.beganInChannel && hasChannel({ channel, thread }) && !this.adapter.isPrivate?.({ channel, thread });
    return [{ ...request, rank: "optional", notBefore: since + HEAD_START_MS }, ...(mayShare ? [shared] : [])];
  }

  #next({ wanted, shown }: Sign): { target: Target; show: boolean } | undefined {
    const now = Date.now();
    const target = wanted ?? shown?.target;
    if (!target || this.#closed || now < (this.#restsUntil.get(target.channel) ?? 0)) return undefined;
    if (!wanted) return this.adapter.hideWorking && { target, show: false };
    return isSame(shown?.target, wanted) && now < (shown?.until ?? 0) ? undefined : { target, show: true };
  }

  /** A call that fails may have landed all the same, so the sign counts as shown before it is made. */
  async #write(sign: Sign, target: Target, show: boolean): Promise<void> {
    const { adapter } = this;
    sign.beganInChannel = false;
    sign.shown = show ? { target, until: Date.now() + (adapter.workingMs ?? 10_000) * 0.7 } : undefined;
    await (show ? adapter.showWorking?.(target) : adapter.hideWorking?.(target));
  }

  #failed({ shown }: Sign, { channel }: Target, error: unknown): void {
    if (error instanceof PlatformError && error.kind === "refused") this.#restsUntil.set(channel, Date.now() + REST_MS);
    if (shown) shown.until = Date.now() + RETRY_MS;
  }
}

const isSame = (a: Target | undefined, b: Target | undefined) => a?.channel === b?.channel && a?.thread === b?.thread;
