import { Hono } from "hono";
import type { Logger } from "pino";
import type { Middleware } from "../agent/hooks.ts";
import { answeredWithin } from "../base/deadline.ts";
import type { Redactor } from "../base/redact.ts";
import type { PacedAdapter } from "../channels/outbound/paced-adapter.ts";
import type { Queue } from "../scheduler/scheduler.ts";
import type { SessionIndex } from "../sessions/index/session-index.ts";
import type { Watcher } from "../sessions/session.ts";
import type { Store } from "../store/store.ts";
import type { Reading } from "./definitions.ts";
import { PROBE_MS, storageChecks } from "./health.ts";
import { Measure } from "./measure.ts";
import { Metrics } from "./metrics.ts";
import { readOpenCards } from "./open-cards.ts";
import type { Spans } from "./spans.ts";

/** What the process is doing now. */
export interface ProcessStatus {
  role: string;
  phase: "starting" | "running" | "stopping";
  config: { refused: boolean; needRestart: string[] };
  /** Undefined in a worker. */
  gateway?: "active" | "standby";
  /** Of the active gateway. */
  pacedAdapters?: PacedAdapter[];
}

interface RoutesDeps {
  store: Store;
  index: SessionIndex;
  runs: Queue;
  syncQueue: Queue;
  redactor: Redactor;
  status(): ProcessStatus;
}

/** Health, metrics and spans. It learns all that it knows from the hooks and from the entries that are written. */
export class Monitor {
  readonly measure: Measure;
  readonly middleware: Middleware[];
  readonly #metrics: Metrics;

  constructor(
    private readonly log: Logger,
    private readonly spans?: Spans,
  ) {
    this.#metrics = new Metrics(log);
    this.measure = new Measure(this.#metrics);
    this.middleware = [this.measure.middleware, ...(spans ? [spans.middleware] : [])];
  }

  readonly watch: Watcher = (entry, { id, place, state }) => {
    const started = entry.events?.find((event) => event.type === "run.started");
    if (started) {
      const { run, versions } = started;
      this.log.info({ session: id, channel: place.channel, run, versions }, "run started");
    }
    this.spans?.entry(entry, state);
    queueMicrotask(this.measure.entry(entry, state));
  };

  readonly routes = ({ store, index, runs, syncQueue, redactor, status: processStatus }: RoutesDeps): Hono => {
    const http = new Hono();
    const checkStorage = storageChecks(store, runs);
    http.get("/healthz", (context) => context.json({ status: "alive", role: processStatus().role }));

    http.get("/readyz", async (context) => {
      const checks = { ...(await checkStorage()) };
      const { role, phase, gateway, pacedAdapters = [] } = processStatus();
      for (const { adapter } of pacedAdapters) checks[adapter.platform] = adapter.connected() ? "ok" : "not connected";
      const well = Object.values(checks).every((verdict) => verdict === "ok");
      const status = phase !== "running" ? phase : !well ? "failing" : gateway === "standby" ? "standby" : "ready";
      const ready = status === "ready" || (status === "standby" && context.req.query("active") === undefined);
      return context.json(redactor.deep({ status, role, gateway, checks }), ready ? 200 : 503);
    });

    http.get("/metrics", async () => {
      const { gateway, config, pacedAdapters = [] } = processStatus();
      // Only one process reports the cards, so that a sum over all of them is right.
      const cards = gateway === "active" ? readOpenCards(index) : [];
      const stored = await Promise.all([depthOf("run", runs), depthOf("paint", syncQueue), cards]);
      const active: Reading = ["gateway_active", Number(gateway === "active")];
      return this.#metrics.respond([
        ...stored.flat(),
        active,
        ...readConfig(config),
        ...pacedAdapters.flatMap(readPlatform),
      ]);
    });
    return http;
  };
}

const readConfig = ({ refused, needRestart }: ProcessStatus["config"]): Reading[] => [
  ["config_not_applied", Number(refused), "refused"],
  ["config_not_applied", Number(needRestart.length > 0), "restart"],
];

const readPlatform = ({ adapter, pacer }: PacedAdapter): Reading[] => [
  ["pacer_backlog", pacer.backlog, adapter.platform],
  ["platform_connected", Number(adapter.connected()), adapter.platform],
];

/** While the store is down the depth is left out, and the rest is still served. */
const depthOf = (name: string, queue: Queue): Promise<Reading[]> =>
  answeredWithin(queue.depth(), PROBE_MS, "The queue").then(
    (depth) => [["queue_depth", depth, name]],
    () => [],
  );
