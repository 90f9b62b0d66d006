import type { Hono } from "hono";
import type { Logger } from "pino";
import type { Redactor } from "../base/redact.ts";
import type { AuditTrail } from "../channels/audit/trail.ts";
import type { Ledger } from "../channels/ledger/ledger.ts";
import type { Live } from "../channels/live.ts";
import type { Memory } from "../channels/memory.ts";
import type { Sessions } from "../channels/sessions.ts";
import type { Queue, Scheduler } from "../scheduler/scheduler.ts";
import type { Settings } from "../settings.ts";
import type { Store } from "../store/store.ts";

/** What both halves stand on. */
export interface Core {
  settings: Settings;
  log: Logger;
  redactor: Redactor;
  store: Store;
  scheduler: Scheduler;
  runs: Queue;
  paints: Queue;
  fetches: Queue;
  live: Live;
  sessions: Sessions;
  ledger: Ledger;
  audit: AuditTrail;
  memory: Memory;
  http: Hono;
}
