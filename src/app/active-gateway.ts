import { Hono } from "hono";
import type { WebAdapter } from "../adapters/web/adapter.ts";
import type { RunbookFolder } from "../agent/runbooks/folder.ts";
import { REQUEST_KEEP_MS, requestsIn } from "../api/runs/requests.ts";
import { LONGEST_SIGN_IN_MS, tokenActor } from "../api/settings.ts";
import { platformOf } from "../base/place.ts";
import { retry } from "../base/retry.ts";
import type { Adapter } from "../channels/adapter.ts";
import { Freezes } from "../channels/freezes.ts";
import { Gateway } from "../channels/gateway.ts";
import { costCommand, helpCommand, memoryCommand } from "../channels/inbound/commands/channel.ts";
import { freezeCommands, tellingOfFreeze } from "../channels/inbound/commands/freeze.ts";
import { modelCommand } from "../channels/inbound/commands/model.ts";
import { workCommands } from "../channels/inbound/commands/work.ts";
import { serveFollowUps } from "../channels/inbound/follow-up-starter.ts";
import { rootsIn } from "../channels/inbound/thread-opener.ts";
import { screensIn } from "../channels/outbound/screen.ts";
import { policyOf } from "../channels/policy.ts";
import { fencedAdapter, fencedStore } from "../cluster/fence.ts";
import type { LeaseStatus } from "../cluster/leader-lease.ts";
import { SignIns, signInsIn } from "../console/sign-ins.ts";
import { WAITING_KEEP_MS, waitingIn } from "../ledger/waiting.ts";
import { warningKeepMs, warningsIn } from "../ledger/warnings.ts";
import type { Measure } from "../monitoring/measure.ts";
import { Backfill } from "../sessions/index/backfill.ts";
import { Retention } from "../sessions/retention.ts";
import { hasVoice } from "../settings/voice.ts";
import { AlertThreads } from "../triggers/alert-threads.ts";
import { BotMessages } from "../triggers/bot-messages.ts";
import { scheduleCommand } from "../triggers/command.ts";
import { EPISODE_MS, episodesIn } from "../triggers/episodes.ts";
import { Schedules } from "../triggers/schedules.ts";
import { TriggerRuns, triggerActor } from "../triggers/trigger-runs.ts";
import { Triggers } from "../triggers/triggers.ts";
import { Voice } from "../voice/voice.ts";
import { serveApiOnDemand } from "./api-on-demand.ts";
import { modelChoicesIn, realtimeModel } from "./models.ts";
import { createPlatforms } from "./platforms.ts";
import type { Services } from "./services.ts";

const RETRY_MS = 1000;

interface ActiveGatewayDeps {
  /** Besides those of the configured platforms. */
  adapters: Adapter[];
  runbookFolder: RunbookFolder;
  measure: Measure;
  /** A sidecar has only `adapters`, and neither triggers nor retention. */
  sidecar?: string;
  /** In a cluster, says whether this is still the active gateway. */
  leaseStatus?: () => Promise<LeaseStatus>;
  port(): number;
  failed(error: Error): void;
}

/** All that only the active gateway runs: the chat connections, their routes, triggers and retention. It starts once. */
export interface ActiveGateway {
  http: Hono;
  gateway: Gateway;
  web?: WebAdapter;
  start(): Promise<void>;
  /** Stops triggers and retention. The screens are still kept in step. */
  stopNewWork(): void;
  /** Gives the screens `graceMs` to catch up, then disconnects. */
  stop(graceMs: number): Promise<void>;
  /** After `stop`: resolves once a successor in this process can serve the queues. */
  drained(): Promise<unknown>;
}

export async function createActiveGateway(
  services: Services,
  { adapters, runbookFolder, measure, sidecar, leaseStatus, port, failed }: ActiveGatewayDeps,
): Promise<ActiveGateway> {
  const { settings, log, redactor, scheduler, syncQueue, fetches, sessionBus, sessions, inbox, ledger, audit, memory } =
    services;
  const { timezone } = settings;
  // The lease fences the adapters, and the records that the gateway overwrites from what it has in memory: screens,
  // presence, thread roots, alert episodes and cron times. A replaced gateway would put stale ones back.
  // `sessions`, `ledger`, `audit` and `memory` are not fenced, since workers write them too and they are safe with many
  // writers. So a request that reaches a gateway just as it is replaced is still stored, and runs once.
  const store = leaseStatus ? fencedStore(services.store, leaseStatus) : services.store;
  const fenced = (adapter: Adapter) => (leaseStatus ? fencedAdapter(adapter, leaseStatus) : adapter);

  const http = new Hono();
  const platforms = sidecar ? undefined : await createPlatforms(settings, { log, http, store, redactor, port });
  const web = platforms?.web;
  const schedules = sidecar ? undefined : new Schedules(store, scheduler.queue("cron"));
  const { workspaces } = services;
  const freezes = new Freezes({
    freezeLog: services.freezeLog,
    queue: services.freezeQueue,
    index: services.index,
    sessions,
    inbox,
    audit,
    timezone,
    serves: (channel) => gateway.pacedAdapters.has(platformOf(channel)),
  });
  const voice = new Voice(() => ({
    gateway,
    store,
    sessions,
    sessionBus,
    inbox,
    ledger,
    redactor,
    log,
    modelNamed: (name) => realtimeModel(settings, name),
  }));
  const gateway: Gateway = new Gateway({
    adapters: [...(platforms?.adapters ?? []), ...adapters].map((adapter) => fenced(measure.counting429s(adapter))),
    channels: () => [
      ...Object.values(settings.triggers).flatMap(({ from, channel }) => (from ? channel : [])),
      ...Object.keys(settings.channels),
    ],
    triggerFor: (message) => (sidecar ? undefined : botMessages.handlerFor(message)),
    settings,
    store,
    sessions,
    index: services.index,
    ledger,
    sessionBus,
    inbox,
    syncQueue,
    fetches,
    limiter: scheduler.limiter,
    redactor,
    log,
    failed,
    policyOf: (channel) => policyOf(settings, channel),
    workspaceOf: workspaces.of,
    commandsWith(threadCommands) {
      const commands = [
        costCommand(ledger),
        ...threadCommands.map((each) => (each.name === "status" ? tellingOfFreeze(each, freezes, timezone) : each)),
        ...workCommands(runbookFolder),
        memoryCommand(memory),
      ];
      commands.push(
        modelCommand(
          (channel) => modelChoicesIn(settings, channel),
          (name) => settings.models[name]?.model,
        ),
      );
      commands.push(
        ...freezeCommands({
          freezes,
          approversNow: () => settings.defaults.approvers,
          timezone,
          redact: redactor.text,
        }),
      );
      const hasThreadsInDms = (channel: string) => gateway.pacedAdapterOf(channel).adapter.threadsInDms === true;
      if (schedules) commands.push(scheduleCommand({ schedules, settings, timezone, hasThreadsInDms }));
      if (!sidecar) commands.push(voice.command);
      return [...commands, helpCommand(commands)];
    },
  });

  const { admission, threadOpener, startRun } = gateway;
  const triggerRuns = new TriggerRuns({
    inbox,
    threadOpener,
    startRun,
    runbookJob: (channel, name, inputs) => runbookFolder.job(name, inputs, policyOf(settings, channel).disable),
    workspaceOf: workspaces.of,
    redact: redactor.text,
  });
  const botMessages = new BotMessages({ settings, timezone, store, inbox, threadOpener, triggerRuns });
  const triggers =
    schedules &&
    new Triggers({
      settings,
      http,
      store,
      cron: scheduler.queue("cron"),
      schedules,
      triggerRuns,
      alertThreads: new AlertThreads({ store, inbox, admission, triggerRuns, redact: redactor.text }),
      log,
    });
  const retention =
    triggers &&
    new Retention({
      get retentionMs() {
        return settings.retention;
      },
      store,
      queue: scheduler.queue("retention"),
      sessions,
      screens: screensIn(store),
      audit,
      index: services.index,
      log,
      removeFiles: workspaces.remove,
      say: async (place, text, name) => gateway.pacedAdapterOf(place.channel).say(place, text, name),
      forget: async (place) => (platformOf(place.channel) === web?.platform ? web.forget(place) : undefined),
      dated: [
        ...[rootsIn(store), episodesIn(store)].map((records) => ({ records, keepMs: () => EPISODE_MS })),
        { records: requestsIn(store), keepMs: () => REQUEST_KEEP_MS },
        { records: signInsIn(store), keepMs: () => LONGEST_SIGN_IN_MS },
        { records: warningsIn(store), keepMs: warningKeepMs },
        { records: waitingIn(store), keepMs: () => WAITING_KEEP_MS },
      ],
    });
  const backfill = sidecar
    ? undefined
    : new Backfill({
        sessions,
        index: services.index,
        log,
        factsOf(place) {
          const adapter = gateway.pacedAdapters.get(platformOf(place.channel))?.adapter;
          // Without its adapter, nothing says that the platform has no private threads.
          return { link: adapter?.linkTo?.(place), ...(adapter && !adapter.isPrivate && { private: false }) };
        },
      });
  const stopBackground = () =>
    Promise.allSettled([
      voice.stop(),
      freezes.stop(),
      backfill?.stop(),
      triggers?.stop(),
      retention?.stop(),
      services.followUps.drain(),
    ]);

  const isConfigured = (requester: string, channel: string) =>
    Object.keys(services.settings.triggers).some((name) => triggerActor(name).id === requester) ||
    Object.entries(services.settings.api?.tokens ?? {}).some(
      ([name, { channels }]) => tokenActor(name).id === requester && channels.includes(channel),
    );

  let active = false;
  async function serve(on: Hono) {
    const { serveApi } = await import("./api.ts");
    await serveApi(on, services, { gateway, runbookFolder, isActive: () => active }, web?.guard);
  }
  if (!sidecar)
    await serveApiOnDemand(http, { isConfigured: () => settings.api !== undefined, guard: web?.guard, serve });

  const removeLapsedSignIns = async () => (sidecar ? undefined : new SignIns(store).removeLapsed(() => settings.api));

  /** Most settings are read at each use. This is what else a change of the config calls for. */
  function followConfig(): void {
    gateway.noteChannels();
    voice.followConfig();
    const catchUp = () => Promise.all([triggers?.setClocks(), removeLapsedSignIns()]);
    retry(catchUp, () => (active ? RETRY_MS : undefined)).catch(() => {});
  }

  let stopFollowing: (() => void) | undefined;
  let stopTiming: (() => void) | undefined;
  return {
    http,
    gateway,
    web,
    async start() {
      stopTiming = await measure.timeFirstTexts(sessionBus);
      stopFollowing = services.live.onChange(() => followConfig);
      await gateway.start();
      active = true;
      await serveFollowUps({ queue: services.followUps, sessions, inbox, startRun, isConfigured });
      await freezes.start();
      await retention?.start();
      await triggers?.start();
      if (settings.api) await removeLapsedSignIns();
      backfill?.start();
      if (!sidecar && [...gateway.pacedAdapters.keys()].some((platform) => hasVoice(settings, platform)))
        voice.recover().catch((err) => log.warn({ err }, "no look for voice calls that were cut off"));
    },
    stopNewWork: () => void stopBackground(),
    async stop(graceMs) {
      active = false;
      void stopBackground();
      stopTiming?.();
      stopFollowing?.();
      await voice.stop();
      await gateway.stop(graceMs);
    },
    drained: () => Promise.allSettled([stopBackground(), syncQueue.drain(), fetches.drain()]),
  };
}
