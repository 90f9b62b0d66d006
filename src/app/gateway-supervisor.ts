import { once } from "node:events";
import { pause } from "../base/async.ts";
import { waitAtMost } from "../base/deadline.ts";
import { SetupError } from "../base/errors.ts";
import { LeaderLease } from "../cluster/leader-lease.ts";
import { markVolumes } from "../cluster/volumes.ts";
import type { ProcessStatus } from "../monitoring/monitor.ts";
import { type ActiveGateway, type ActiveGatewayDeps, createActiveGateway } from "./active-gateway.ts";

const PAINT_GRACE_MS = 700;
const HAND_OVER_MS = 500;
const RETRY_MS = 1000;

/** The gateway half. Alone it is always active; in a cluster it stands by until it has the seat, and again if it loses it. */
export class GatewaySupervisor {
  #lease: LeaderLease | undefined;
  #active: ActiveGateway | undefined;
  #following: Promise<void> | undefined;
  readonly #stopping = new AbortController();
  readonly #clustered: boolean;
  readonly #shared;

  constructor(private readonly parts: ActiveGatewayDeps) {
    const { services, sidecar } = parts;
    this.#clustered = services.settings.redis !== undefined && !sidecar;
    this.#shared = { ...services, limiter: services.scheduler.limiter, bus: services.scheduler.bus };
  }

  get active(): ActiveGateway | undefined {
    return this.#active;
  }

  get standing(): Pick<ProcessStatus, "gateway" | "pacedAdapters"> {
    if (this.#clustered && this.#lease?.ended.aborted !== false) return { gateway: "standby" };
    return { gateway: "active", pacedAdapters: [...(this.#active?.gateway.pacedAdapters.values() ?? [])] };
  }

  /** Loads the platforms without connecting, so that a standby is quick to take over. */
  async prepare(): Promise<void> {
    // What an earlier desk still has under way must not act on a later seat.
    const hold = async () => (active === this.#active && this.#lease ? this.#lease.hold() : "superseded");
    const active: ActiveGateway = await createActiveGateway(this.parts, this.#clustered ? hold : undefined);
    this.#active = active;
  }

  /** Resolves once it is connected or standing by. */
  async start(): Promise<void> {
    if (!this.#clustered) return this.#active?.start();
    this.#lease = await LeaderLease.tryTake(this.#shared);
    if (this.#lease) await this.#begin();
    this.#following = this.#follow().catch(this.parts.failed);
  }

  /** Takes no seat from now on, and starts no more chores. */
  quiet(): void {
    this.#stopping.abort();
    this.#active?.quiet();
  }

  async stop(): Promise<void> {
    this.quiet();
    await waitAtMost(HAND_OVER_MS, this.#following ?? Promise.resolve());
    await this.#active?.stop(PAINT_GRACE_MS);
    await this.#lease?.leave();
  }

  async #begin(): Promise<void> {
    await markVolumes(this.#shared);
    await this.#active?.start();
    this.parts.services.log.info("this is the active gateway");
  }

  async #follow(): Promise<void> {
    const { log } = this.parts.services;
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      if (this.#lease) {
        const { ended } = this.#lease;
        if (!ended.aborted) await once(ended, "abort", { signal }).catch(() => {});
        if (signal.aborted) return;
        log.warn("another gateway has taken over, so this one disconnects");
        await this.#stepDown();
      }
      log.info("standing by: another gateway has the seat, or had it in the last 5 s");
      this.#lease = await LeaderLease.waitFor(this.#shared, signal);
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
    await this.#active?.stop(0);
    await this.#lease?.leave();
    this.#lease = undefined;
    await this.#active?.cleared();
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
