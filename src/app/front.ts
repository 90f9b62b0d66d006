import { once } from "node:events";
import { atMost, pause } from "../base/async.ts";
import { SetupError } from "../base/errors.ts";
import { Seat } from "../cluster/seat.ts";
import { markVolumes } from "../cluster/volumes.ts";
import type { ProcessStatus } from "../monitoring/monitor.ts";
import { createDesk, type Desk, type DeskParts } from "./desk.ts";

const PAINT_GRACE_MS = 700;
const HAND_OVER_MS = 500;
const RETRY_MS = 1000;

/** The gateway half. Alone it is always active; in a cluster it stands by until it has the seat, and again if it loses it. */
export class Front {
  #seat: Seat | undefined;
  #desk: Desk | undefined;
  #following: Promise<void> | undefined;
  readonly #stopping = new AbortController();
  readonly #clustered: boolean;
  readonly #shared;

  constructor(private readonly parts: DeskParts) {
    const { core, sidecar } = parts;
    this.#clustered = core.settings.redis !== undefined && !sidecar;
    this.#shared = { ...core, limiter: core.scheduler.limiter, bus: core.scheduler.bus };
  }

  get desk(): Desk | undefined {
    return this.#desk;
  }

  get standing(): Pick<ProcessStatus, "gateway" | "pacedAdapters"> {
    if (this.#clustered && this.#seat?.ended.aborted !== false) return { gateway: "standby" };
    return { gateway: "active", pacedAdapters: [...(this.#desk?.gateway.pacedAdapters.values() ?? [])] };
  }

  /** Loads the platforms without connecting, so that a standby is quick to take over. */
  async prepare(): Promise<void> {
    // What an earlier desk still has under way must not act on a later seat.
    const hold = async () => (desk === this.#desk && this.#seat ? this.#seat.hold() : "superseded");
    const desk: Desk = await createDesk(this.parts, this.#clustered ? hold : undefined);
    this.#desk = desk;
  }

  /** Resolves once it is connected or standing by. */
  async start(): Promise<void> {
    if (!this.#clustered) return this.#desk?.start();
    this.#seat = await Seat.tryTake(this.#shared);
    if (this.#seat) await this.#begin();
    this.#following = this.#follow().catch(this.parts.failed);
  }

  /** Takes no seat from now on, and starts no more chores. */
  quiet(): void {
    this.#stopping.abort();
    this.#desk?.quiet();
  }

  async stop(): Promise<void> {
    this.quiet();
    await atMost(HAND_OVER_MS, this.#following ?? Promise.resolve());
    await this.#desk?.stop(PAINT_GRACE_MS);
    await this.#seat?.leave();
  }

  async #begin(): Promise<void> {
    await markVolumes(this.#shared);
    await this.#desk?.start();
    this.parts.core.log.info("this is the active gateway");
  }

  async #follow(): Promise<void> {
    const { log } = this.parts.core;
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      if (this.#seat) {
        const { ended } = this.#seat;
        if (!ended.aborted) await once(ended, "abort", { signal }).catch(() => {});
        if (signal.aborted) return;
        log.warn("another gateway has taken over, so this one disconnects");
        await this.#stepDown();
      }
      log.info("standing by: another gateway has the seat, or had it in the last 5 s");
      this.#seat = await Seat.waitFor(this.#shared, signal);
      if (signal.aborted) return;
      await this.#begin().catch(async (error) => {
        if (error instanceof SetupError) throw error;
        log.error({ err: error }, "taking over failed, and is tried again");
        await this.#stepDown();
        await pause(RETRY_MS, signal);
      });
    }
  }

  async #stepDown(): Promise<void> {
    await this.#desk?.stop(0);
    await this.#seat?.leave();
    this.#seat = undefined;
    await this.#desk?.cleared();
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      try {
        return await this.prepare();
      } catch (error) {
        if (error instanceof SetupError) throw error;
        await pause(RETRY_MS, signal);
      }
    }
  }
}
