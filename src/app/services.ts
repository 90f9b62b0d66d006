import type { Hono } from "hono";
import type { Logger } from "pino";
import type { AuditTrail } from "../audit/trail.ts";
import type { Redactor } from "../base/redact.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Memory } from "../memory/memory.ts";
import type { Queue, Scheduler } from "../scheduler/scheduler.ts";
import type { SessionBus } from "../sessions/bus.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Settings } from "../settings/load.ts";
import type { Store } from "../store/store.ts";

/** What both halves stand on. */
export interface Services {
  settings: Settings;
  log: Logger;
  redactor: Redactor;
  store: Store;
  scheduler: Scheduler;
  runs: Queue;
  paints: Queue;
  fetches: Queue;
  sessionBus: SessionBus;
  sessions: Sessions;
  ledger: Ledger;
  audit: AuditTrail;
  memory: Memory;
  http: Hono;
}
