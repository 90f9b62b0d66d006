import type { Logger } from "pino";
import type { WebAdapter } from "../adapters/web/adapter.ts";
import type { Middleware } from "../agent/hooks.ts";
import type { Model } from "../agent/models/model.ts";
import { RunbookFolder } from "../agent/runbooks/folder.ts";
import type { Tool } from "../agent/tools/tool.ts";
import { SetupError } from "../base/errors.ts";
import { platformOf } from "../base/place.ts";
import { createRedactor, type GrowingRedactor } from "../base/redact.ts";
import type { Adapter } from "../channels/adapter.ts";
import type { Gateway } from "../channels/gateway.ts";
import { joinWorkers } from "../cluster/shared-redis.ts";
import { markVolumes, watchVolumes } from "../cluster/volumes.ts";
import { Monitor, type ProcessStatus } from "../monitoring/monitor.ts";
import { startTracing } from "../monitoring/tracing.ts";
import { LiveSettings } from "../settings/live.ts";
import type { Settings } from "../settings/load.ts";
import { noteRestore } from "../store/restore.ts";
import type { Store } from "../store/store.ts";
import { Schedules } from "../triggers/schedules.ts";
import { createActiveGateway } from "./active-gateway.ts";
import { GatewaySupervisor } from "./gateway-supervisor.ts";
import { serve } from "./http.ts";
import { reportOrphans } from "./orphans.ts";
import { Reloader } from "./reload.ts";
import { knownTo } from "./runbooks.ts";
import { type OnStop, openServices, type Services } from "./services.ts";
import { createWorker, type WorkerOverrides } from "./worker.ts";

export interface AppOptions extends WorkerOverrides {
  log: Logger;
  /** The one that `log` uses, so that it learns of new secrets too. */
  redactor?: GrowingRedactor;
  /** Default: "all". */
  role?: "all" | "gateway" | "worker";
  /**
   * Names a process that runs beside the bot, on the same ledger and audit trail, with wakes and a lock of its own.
   * It has only the `adapters` given here, and serves no HTTP.
   */
  sidecar?: string;
  /** In place of `http.port`. */
  port?: number;
  adapters?: Adapter[];
  tools?: Tool[];
  middleware?: Middleware[];
  /** The kinds of thing that an embedding program adds to each run, such as "a permission hook". */
  extensions?: string[];
  /** In place of those that the settings describe. */
  models?: Model[];
  store?: Store;
}

export interface App extends Services {
  gateway?: Gateway;
  web?: WebAdapter;
  port?: number;
  /** Resolves if the bot cannot go on, as with a revoked token. */
  failure: Promise<Error>;
  /** Changes the config, but for the keys that need a restart. Undefined if it is refused. */
  reload: Reloader["reload"];
  /** Lets running work finish for `graceMs`, by default `shutdownGrace`, and closes everything. */
  stop(graceMs?: number): Promise<void>;
}

/** Starts the gateway, the worker or both. If anything fails to start, the rest is closed again. */
export async function startApp(first: Settings, options: AppOptions): Promise<App> {
  const { role = "all", sidecar, log, adapters = [], redactor = createRedactor(first.secrets) } = options;
  const live = new LiveSettings(first);
  const { settings } = live;
  if (role !== "all" && !settings.redis) {
    throw new SetupError(`A ${role} needs Redis.`, "Set `redis` in the config, or run `threadhand start`.");
  }
  const closers: Parameters<OnStop>[0][] = [];
  const onStop: OnStop = (close) => closers.push(close);
  let phase: ProcessStatus["phase"] = "starting";
  const stop = async (graceMs = settings.shutdownGrace) => {
    phase = "stopping";
    for (const close of closers.splice(0).reverse()) {
      await (async () => close(graceMs))().catch((error) => log.warn({ err: error }, "something did not close"));
    }
  };
  let failed = (_: Error) => {};
  const failure = new Promise<Error>((resolve) => {
    failed = resolve;
  });

  try {
    const spans = await startTracing(log);
    onStop(() => spans?.close());
    const { measure, middleware: monitoring, watch, routes } = new Monitor(log, spans);
    const services = await openServices({ live, redactor, log, sidecar, givenStore: options.store, watch, onStop });
    const { store, scheduler, runs, syncQueue } = services;
    const { limiter, bus } = scheduler;
    if (!sidecar && role !== "worker") await noteRestore(settings.dataDir, store, log);
    const tools = [
      ...(sidecar ? [] : [new Schedules(store, scheduler.queue("cron")).tool()]),
      ...(options.tools ?? []),
    ];
    const clustered = settings.redis !== undefined && !sidecar;
    if (clustered && role !== "gateway") {
      const permit = await joinWorkers(store, limiter, options.extensions ?? []);
      onStop(() => permit?.release());
    }

    const reloader = new Reloader(services, role);
    let port: number | undefined;
    const toolNames = tools.map(({ name }) => name);
    const runbookFolder = new RunbookFolder(settings, () => knownTo(settings, toolNames));
    const supervisor =
      role === "worker"
        ? undefined
        : new GatewaySupervisor({
            cluster: clustered ? { limiter, store, onElected: () => markVolumes(settings, store, bus) } : undefined,
            log,
            failed,
            create: (leaseStatus) =>
              createActiveGateway(services, {
                adapters,
                runbookFolder,
                measure,
                sidecar,
                leaseStatus,
                failed,
                port: () => port ?? 0,
              }),
          });
    const [runner] = await Promise.all([
      role === "gateway"
        ? undefined
        : createWorker(services, {
            tools,
            middleware: [...(options.middleware ?? []), ...monitoring],
            givenModels: options.models,
            overrides: options,
            notifies: (channel) =>
              adapters.some(({ platform, notifies }) => notifies && platform === platformOf(channel)),
            isScreenless: (channel) =>
              adapters.some(({ platform, screenless }) => screenless && platform === platformOf(channel)),
            limitsOf: (channel) => supervisor?.active?.gateway.pacedAdapters.get(platformOf(channel))?.adapter.limits,
            onStop,
          }),
      supervisor?.prepare(),
    ]);

    if (!sidecar) {
      const http = routes({
        store,
        index: services.index,
        runs,
        syncQueue,
        redactor,
        status: () => ({ role, phase, config: reloader, ...supervisor?.status }),
      });
      http.all("*", (context) => supervisor?.active?.http.fetch(context.req.raw, context.env) ?? context.notFound());
      const server = await serve(http, settings, log, role, options.port);
      port = server.port;
      onStop(server.close);
    }
    // In reverse, this stops the triggers, then the runs, and last the screens, which still show how the runs end.
    onStop(() => supervisor?.stop());
    await supervisor?.start();
    if (clustered)
      live.onChange(() => () => {
        // Workers are not asked to compare, since some may not have the new config yet.
        if (supervisor?.status.gateway === "active")
          markVolumes(settings, store).catch((err) => log.warn({ err }, "the workspace volume could not be marked"));
      });
    if (runner && clustered) onStop(await watchVolumes(settings, store, bus, log));
    onStop(() => services.indexUpdates.stop());
    onStop((graceMs) => runner?.stop(graceMs));
    if (runner && !sidecar)
      await reportOrphans(services).catch((err) => log.warn({ err }, "no look for leftover commands"));
    await runner?.start();
    if (runner) await services.indexUpdates.serve(services.sessions, services.index);
    onStop(() => supervisor?.stopNewWork());
    phase = "running";
    return {
      ...services,
      get gateway() {
        return supervisor?.active?.gateway;
      },
      get web() {
        return supervisor?.active?.web;
      },
      port,
      failure,
      reload: (load) => reloader.reload(load),
      stop,
    };
  } catch (error) {
    await stop(0);
    throw error;
  }
}
