import { Hono } from "hono";
import type { WebAdapter } from "../adapters/web/adapter.ts";
import type { RunbookFolder } from "../agent/runbooks/folder.ts";
import type { Adapter } from "../channels/adapter.ts";
import { Gateway } from "../channels/gateway.ts";
import { costCommand, helpCommand, memoryCommand } from "../channels/inbound/commands/channel.ts";
import { threadCommands } from "../channels/inbound/commands/thread.ts";
import { workCommands } from "../channels/inbound/commands/work.ts";
import { policyOf } from "../channels/policy.ts";
import { fencedAdapter, fencedStore } from "../cluster/fence.ts";
import type { LeaseStatus } from "../cluster/leader-lease.ts";
import type { Measure } from "../monitoring/measure.ts";
import { Chores } from "./chores.ts";
import { createPlatforms } from "./platforms.ts";
import type { Services } from "./services.ts";
import { workspaceOf } from "./workspaces.ts";

export interface ActiveGatewayDeps {
  services: Services;
  runbookFolder: RunbookFolder;
  measure: Measure;
  /** It has only `adapters`, and does no chores. */
  sidecar: boolean;
  adapters: Adapter[];
  port(): number;
  failed(error: Error): void;
}

/** All that only the active gateway does: the chat connections, their routes and the chores. It starts once. */
export interface ActiveGateway {
  http: Hono;
  gateway: Gateway;
  web?: WebAdapter;
  start(): Promise<void>;
  /** Starts no more work of its own, but goes on painting. */
  quiet(): void;
  /** Gives the screens `graceMs` to catch up. */
  stop(graceMs: number): Promise<void>;
  /** After `stop`: resolves once another desk can serve the queues. */
  cleared(): Promise<unknown>;
}

/** In a cluster, `hold` says whether this is still the active gateway. */
export async function createActiveGateway(
  parts: ActiveGatewayDeps,
  hold?: () => Promise<LeaseStatus>,
): Promise<ActiveGateway> {
  const { runbookFolder, measure, sidecar, port, failed } = parts;
  const store = hold ? fencedStore(parts.services.store, hold) : parts.services.store;
  const services = { ...parts.services, store, http: new Hono() };
  const { settings, ledger, memory, scheduler } = services;
  const platforms = sidecar ? undefined : await createPlatforms(settings, { ...services, port });
  const chores = sidecar ? undefined : new Chores(services);
  const gateway = new Gateway({
    ...services,
    adapters: [...(platforms?.adapters ?? []), ...parts.adapters]
      .map((adapter) => measure.counting429s(adapter))
      .map((adapter) => (hold ? fencedAdapter(adapter, hold) : adapter)),
    failed,
    channels: Object.keys(settings.channels),
    limiter: scheduler.limiter,
    limits: settings.limits,
    policyOf: (channel) => policyOf(settings, channel),
    workspaceOf: (channel) => workspaceOf(settings, channel),
    commandsOf(intake, isPosting) {
      const commands = [
        costCommand(ledger),
        ...threadCommands(intake, isPosting),
        ...workCommands(runbookFolder),
        memoryCommand(memory),
      ];
      if (chores) commands.push(chores.command(intake));
      return [...commands, helpCommand(commands)];
    },
  });
  chores?.mount(gateway, runbookFolder, platforms?.web);

  let stopTiming: (() => void) | undefined;
  return {
    http: services.http,
    gateway,
    web: platforms?.web,
    async start() {
      stopTiming = await measure.timeFirstTexts(services.sessionBus);
      await gateway.start();
      await chores?.start();
    },
    quiet: () => void chores?.stop(),
    async stop(graceMs) {
      void chores?.stop();
      stopTiming?.();
      await gateway.stop(graceMs);
    },
    cleared: () => Promise.allSettled([chores?.stop(), services.paints.drain(), services.fetches.drain()]),
  };
}
