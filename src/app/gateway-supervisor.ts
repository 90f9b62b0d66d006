import { once } from "node:events";
import type { Logger } from "pino";
import { pause } from "../base/async.ts";
import { waitAtMost } from "../base/deadline.ts";
import { SetupError } from "../base/errors.ts";
import type { Limiter } from "../base/limiter.ts";
import { retry } from "../base/retry.ts";
import { LeaderLease, type LeaseStatus } from "../cluster/leader-lease.ts";
import type { ProcessStatus } from "../monitoring/monitor.ts";
import type { Store } from "../store/store.ts";
import type { ActiveGateway } from "./active-gateway.ts";

const SCREEN_GRACE_MS = 700;
const HAND_OVER_MS = 500;
const RETRY_MS = 1000;

interface Cluster {
  limiter: Limiter;
  store: Store;
  onElected(): Promise<void>;
}

interface GatewaySupervisorDeps {
  cluster?: Cluster;
  log: Logger;
  create(leaseStatus?: () => Promise<LeaseStatus>): Promise<ActiveGateway>;
  failed(error: Error): void;
}

/** Runs the gateway half. Alone it is always active; in a cluster it stands by whenever it lacks the leader lease. */
export class GatewaySupervisor {
  #lease: LeaderLease | undefined;
  #active: ActiveGateway | undefined;
  #supervising: Promise<void> | undefined;
  readonly #stopping = new AbortController();

  constructor(private readonly deps: GatewaySupervisorDeps) {}

  get active(): ActiveGateway | undefined {
    return this.#active;
  }

  get status(): Pick<ProcessStatus, "gateway" | "pacedAdapters"> {
    if (this.deps.cluster && this.#lease?.ended.aborted !== false) return { gateway: "standby" };
    return { gateway: "active", pacedAdapters: [...(this.#active?.gateway.pacedAdapters.values() ?? [])] };
  }

  /** Loads the platforms without connecting, so that a standby is quick to take over. */
  async prepare(): Promise<void> {
    // Calls that an earlier ActiveGateway still has under way must not pass under a later lease.
    const leaseStatus = async () => (active === this.#active && this.#lease ? this.#lease.status() : "superseded");
    const active: ActiveGateway = await this.deps.create(this.deps.cluster && leaseStatus);
    this.#active = active;
  }

  /** Resolves once it is connected or standing by. */
  async start(): Promise<void> {
    const { cluster, log, failed } = this.deps;
    if (!cluster) return this.#active?.start();
    this.#lease = await LeaderLease.tryTake(cluster.limiter, cluster.store, log);
    if (this.#lease) await this.#activate();
    this.#supervising = this.#supervise(cluster).catch(failed);
  }

  /** From now on it takes no lease, and fires no triggers. */
  stopNewWork(): void {
    this.#stopping.abort();
    this.#active?.stopNewWork();
  }

  async stop(): Promise<void> {
    this.stopNewWork();
    await waitAtMost(HAND_OVER_MS, this.#supervising ?? Promise.resolve());
    await this.#active?.stop(SCREEN_GRACE_MS);
    await this.#lease?.release();
  }

  async #activate(): Promise<void> {
    await this.deps.cluster?.onElected();
    await this.#active?.start();
    this.deps.log.info("this is the active gateway");
  }

  async #supervise({ limiter, store }: Cluster): Promise<void> {
    const { log } = this.deps;
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      if (this.#lease) {
        const { ended } = this.#lease;
        if (!ended.aborted) await once(ended, "abort", { signal }).catch(() => {});
        if (signal.aborted) return;
        log.warn("another gateway has taken over, so this one disconnects");
        await this.#stepDown();
      }
      log.info("standing by: another gateway is active, or was in the last 5 s");
      this.#lease = await LeaderLease.waitFor(limiter, store, log, signal);
      if (signal.aborted) return;
      await this.#activate().catch(async (error) => {
        if (error instanceof SetupError) throw error;
        log.error({ err: error }, "taking over failed, and is tried again");
        await this.#stepDown();
        await pause(RETRY_MS, signal);
      });
    }
  }

  async #stepDown(): Promise<void> {
    await this.#active?.stop(0);
    await this.#lease?.release();
    this.#lease = undefined;
    await this.#active?.drained();
    const { signal } = this.#stopping;
    if (signal.aborted) return;
    const delayAfter = (error: unknown) => (error instanceof SetupError ? undefined : RETRY_MS);
    await retry(() => this.prepare(), delayAfter, signal).catch((error) => {
      if (!signal.aborted) throw error;
    });
  }
}
