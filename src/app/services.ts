import type { Logger } from "pino";
import { FreezeLog } from "../agent/permissions/freeze.ts";
import { AuditTrail } from "../audit/trail.ts";
import type { GrowingRedactor } from "../base/redact.ts";
import { claimQueueName } from "../cluster/shared-redis.ts";
import { Ledger } from "../ledger/ledger.ts";
import { Memory } from "../memory/memory.ts";
import { wakePrefix } from "../scheduler/local/pending.ts";
import { localScheduler } from "../scheduler/local.ts";
import { SessionBus } from "../sessions/bus.ts";
import { Inbox } from "../sessions/inbox.ts";
import { SessionIndex } from "../sessions/index/session-index.ts";
import { IndexUpdates } from "../sessions/index/updates.ts";
import type { Watcher } from "../sessions/session.ts";
import { Sessions } from "../sessions/sessions.ts";
import type { LiveSettings } from "../settings/live.ts";
import { openStore } from "../store/open.ts";
import type { Store } from "../store/store.ts";
import { openWorkspaces } from "./workspaces.ts";

/** What the gateway and the worker share. Only their wiring takes it whole; all else is handed what it uses. */
export type Services = Awaited<ReturnType<typeof openServices>>;

/** Registers something to close when the app stops. The last one registered closes first. */
export type OnStop = (close: (graceMs: number) => unknown) => void;

interface ServicesDeps {
  live: LiveSettings;
  redactor: GrowingRedactor;
  log: Logger;
  sidecar?: string;
  /** A store that the caller has opened, and will close. */
  givenStore?: Store;
  watch: Watcher;
  onStop: OnStop;
}

export async function openServices({ live, redactor, log, sidecar, givenStore, watch, onStop }: ServicesDeps) {
  const { settings } = live;
  const { redis, dataDir, timezone } = settings;
  if (!redis && !givenStore) onStop(await (await import("../store/lock.ts")).lockFolder(dataDir, sidecar ?? "bot"));
  const store = givenStore ?? (await openStore(settings));
  if (!givenStore) onStop(() => store.close());
  const scheduler = redis
    ? await (await import("../scheduler/redis.ts")).redisScheduler(redis, { log })
    : localScheduler(store, { log });
  onStop(() => scheduler.close());

  const claimed = redis && sidecar ? await claimQueueName(scheduler.limiter, sidecar) : undefined;
  if (claimed) onStop(() => claimed.permit.release());
  const scope = claimed?.name ?? sidecar;
  const queue = (name: string) => scheduler.queue(scope ? `${scope}-${name}` : name);
  const runs = queue("run");
  if (!redis && !givenStore && !sidecar) {
    // The embedded scheduler reads its wakes only when it starts, and `threadhand erase` adds some from outside.
    const wakeStored = async () => {
      for await (const key of store.keys(wakePrefix("run"))) await runs.wake(key.slice(wakePrefix("run").length));
    };
    const { onSignal } = await import("../store/lock.ts");
    onStop(
      onSignal(dataDir, "bot", () => wakeStored().catch((err) => log.warn({ err }, "stored wakes were not read"))),
    );
  }
  const sessionBus = new SessionBus(scheduler.bus, scope);
  onStop(await sessionBus.start());
  const workspaces = await openWorkspaces(live, {
    store,
    limiter: scheduler.limiter,
    queue: queue("container"),
    log,
  });
  onStop(() => workspaces.remotes?.close());
  const indexUpdates = new IndexUpdates(queue("index"), !redis);
  const watchAll: Watcher = (entry, session) => {
    watch(entry, session);
    indexUpdates.watch(entry, session);
  };
  const sessions = new Sessions(store, redactor, sessionBus, watchAll, timezone);
  return {
    /** They change while the bot runs, so read a key where it is used. */
    settings,
    live,
    log,
    redactor,
    store,
    scheduler,
    // These queues wake a session's runner, its screen sync, its fetcher and its follow-ups. Their names are stored.
    runs,
    syncQueue: queue("paint"),
    fetches: queue("fetch"),
    followUps: queue("follow-up"),
    freezeQueue: queue("freeze"),
    sessionBus,
    workspaces,
    sessions,
    indexUpdates,
    index: new SessionIndex({ store, sessions, limiter: scheduler.limiter, caughtUp: indexUpdates.caughtUp }),
    inbox: new Inbox(runs, indexUpdates),
    ledger: new Ledger(store, {
      timezone,
      get botBudget() {
        return settings.budget;
      },
      bus: scheduler.bus,
      runs: { name: scope ?? "", wake: (session) => runs.wake(session) },
    }),
    freezeLog: new FreezeLog(store),
    audit: new AuditTrail(store),
    memory: new Memory(store, redactor),
  };
}
