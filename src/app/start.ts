import { Hono } from "hono";
import type { Logger } from "pino";
import type { WebAdapter } from "../adapters/web/adapter.ts";
import type { Middleware } from "../agent/hooks.ts";
import { optionWarnings } from "../agent/models/diagnose.ts";
import type { Model } from "../agent/models/model.ts";
import { RunbookFolder } from "../agent/runbooks/folder.ts";
import { McpServers } from "../agent/tools/mcp/servers.ts";
import type { Tool } from "../agent/tools/tool.ts";
import { AuditTrail } from "../audit/trail.ts";
import { SetupError } from "../base/errors.ts";
import { platformOf } from "../base/place.ts";
import { createRedactor } from "../base/redact.ts";
import type { Adapter, Limits } from "../channels/adapter.ts";
import type { Gateway } from "../channels/gateway.ts";
import { policyOf } from "../channels/policy.ts";
import { outageTolerantLimiter } from "../cluster/outage-tolerant-limiter.ts";
import { claimQueueName, joinWorkers } from "../cluster/shared-redis.ts";
import { watchVolumes } from "../cluster/volumes.ts";
import { Ledger } from "../ledger/ledger.ts";
import { Memory } from "../memory/memory.ts";
import { Monitor, type ProcessStatus } from "../monitoring/monitor.ts";
import { startTracing } from "../monitoring/tracing.ts";
import { localScheduler } from "../scheduler/local.ts";
import { SessionBus } from "../sessions/bus.ts";
import { Runner } from "../sessions/runner.ts";
import { Sessions } from "../sessions/sessions.ts";
import { knownApprovers } from "../settings/ids.ts";
import type { Settings } from "../settings/load.ts";
import { openStore } from "../store/open.ts";
import type { Store } from "../store/store.ts";
import { probeSandbox } from "../workspace/local/process/sandbox.ts";
import { agentSetups } from "./agent-setups.ts";
import { Chores } from "./chores.ts";
import { GatewaySupervisor } from "./gateway-supervisor.ts";
import { serve } from "./http.ts";
import { createModels, unkeepableBudgets } from "./models.ts";
import { knownTo } from "./runbooks.ts";
import type { Services } from "./services.ts";

export interface AppOptions {
  log: Logger;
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
  /** Lets running work finish for `graceMs`, by default `shutdownGrace`, and closes everything. */
  stop(graceMs?: number): Promise<void>;
}

type Closer = (graceMs: number) => unknown;

/** Wires the rooms together and starts them. If any part fails to start, the rest is closed again. */
export async function startApp(settings: Settings, options: AppOptions): Promise<App> {
  const { role = "all", sidecar, log } = options;
  if (role !== "all" && !settings.redis) {
    throw new SetupError(`A ${role} needs Redis.`, "Set `redis` in the config, or run `threadhand start`.");
  }
  const closers: Closer[] = [];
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
    closers.push(() => spans?.close());
    const monitor = new Monitor(log, spans);
    const services = await openServices(settings, options, monitor, closers);
    const tools = [...(sidecar ? [] : [new Chores(services).tool()]), ...(options.tools ?? [])];
    const middleware = [...(options.middleware ?? []), ...monitor.middleware];
    const toolNames = tools.map(({ name }) => name);
    if (settings.redis && !sidecar && role !== "gateway") {
      const permit = await joinWorkers(services.store, services.scheduler.limiter, options.extensions ?? []);
      closers.push(() => permit?.release());
    }
    let port: number | undefined;
    const supervisor =
      role === "worker"
        ? undefined
        : new GatewaySupervisor({
            services,
            failed,
            runbookFolder: new RunbookFolder(settings.runbooks, knownTo(settings, toolNames)),
            measure: monitor.measure,
            sidecar: sidecar !== undefined,
            adapters: options.adapters ?? [],
            port: () => port ?? 0,
          });
    const limitsOf = (channel: string) =>
      supervisor?.active?.gateway.pacedAdapters.get(platformOf(channel))?.adapter.limits;
    const [runner] = await Promise.all([
      role === "gateway" ? undefined : createRunner(services, { ...options, tools, middleware }, limitsOf, closers),
      supervisor?.prepare(),
    ]);

    if (!sidecar) {
      monitor.serve(services.http, services, () => ({ role, phase, ...supervisor?.standing }));
      services.http.all(
        "*",
        (context) => supervisor?.active?.http.fetch(context.req.raw, context.env) ?? context.notFound(),
      );
      const server = await serve(services, role, options.port);
      port = server.port;
      closers.push(server.close);
    }
    closers.push(() => supervisor?.stop());
    await supervisor?.start();
    if (runner && settings.redis && !sidecar)
      closers.push(await watchVolumes({ ...services, bus: services.scheduler.bus }));
    closers.push((graceMs) => runner?.stop(graceMs));
    await runner?.start();
    closers.push(() => supervisor?.quiet());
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
      stop,
    };
  } catch (error) {
    await stop(0);
    throw error;
  }
}

async function openServices(
  settings: Settings,
  options: AppOptions,
  monitor: Monitor,
  closers: Closer[],
): Promise<Services> {
  const { log, sidecar } = options;
  const { redis, dataDir, timezone, budget } = settings;
  if (!redis && !options.store)
    closers.push(await (await import("../store/lock.ts")).lockFolder(dataDir, sidecar ?? "bot"));
  const store = options.store ?? (await openStore(settings));
  if (!options.store) closers.push(() => store.close());
  const scheduler = redis
    ? await (await import("../scheduler/redis.ts")).redisScheduler(redis, { log })
    : localScheduler(store, { log });
  closers.push(() => scheduler.close());

  const redactor = createRedactor(settings.secrets);
  const claimed = redis && sidecar ? await claimQueueName(scheduler.limiter, sidecar) : undefined;
  if (claimed) closers.push(() => claimed.permit.release());
  const scope = claimed?.name ?? sidecar;
  const sessionBus = new SessionBus(scheduler.bus, scope);
  closers.push(await sessionBus.start());
  const queue = (name: string) => scheduler.queue(scope ? `${scope}-${name}` : name);
  return {
    settings,
    log,
    redactor,
    store,
    scheduler,
    runs: queue("run"),
    paints: queue("paint"),
    fetches: queue("fetch"),
    sessionBus,
    sessions: new Sessions(store, redactor, sessionBus, monitor.watch),
    ledger: new Ledger(store, {
      timezone,
      botBudget: budget,
      bus: scheduler.bus,
      runs: { name: scope ?? "", wake: (session) => queue("run").wake(session) },
    }),
    audit: new AuditTrail(store),
    memory: new Memory(store, redactor),
    http: new Hono(),
  };
}

async function createRunner(
  services: Services,
  options: AppOptions,
  limitsOf: (channel: string) => Limits | undefined,
  closers: Closer[],
): Promise<Runner> {
  const { settings, log, ledger, memory, scheduler } = services;
  const models = options.models ?? (await createModels(settings));
  for (const { detail, fix } of models.flatMap(optionWarnings)) log.warn(`${detail} ${fix}`);
  const [unkeepable] = unkeepableBudgets(settings, models);
  if (unkeepable) throw unkeepable;
  if ([settings.defaults, ...Object.values(settings.channels)].some(({ sandbox }) => sandbox === "bubblewrap")) {
    const probe = await probeSandbox();
    if (probe.status !== "ok") throw new SetupError(probe.detail, probe.fix);
  }
  const mcp = new McpServers(settings.mcp, { log, configDir: settings.configDir });
  closers.push(() => mcp.close());
  return new Runner({
    ...services,
    limiter: outageTolerantLimiter(scheduler.limiter),
    middleware: options.middleware ?? [],
    setupOf: agentSetups({ ...services, mcp, models, limitsOf, tools: [...memory.tools(), ...(options.tools ?? [])] }),
    approversOf: (channel) => knownApprovers(policyOf(settings, channel).approvers, platformOf(channel)),
    meterOf: (place) => ledger.meter(place, policyOf(settings, place.channel).budget),
  });
}
