import type { Logger } from "pino";
import type { FreezeLog } from "../agent/permissions/freeze.ts";
import type { Deciders } from "../agent/permissions/settings.ts";
import type { RunbookFolder } from "../agent/runbooks/folder.ts";
import type { AuditTrail } from "../audit/trail.ts";
import type { Redactor } from "../base/redact.ts";
import type { Gateway } from "../channels/gateway.ts";
import type { PolicySource } from "../channels/policy.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Queue } from "../scheduler/scheduler.ts";
import type { SessionBus } from "../sessions/bus.ts";
import type { Inbox } from "../sessions/inbox.ts";
import type { SessionIndex } from "../sessions/index/session-index.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Store } from "../store/store.ts";
import type { ApiSettings } from "./settings.ts";

/** What the API's functions work with. */
export interface ApiDeps {
  /** It is asked at each use, so that a change of the config holds from the next request. */
  config(): PolicySource & {
    api?: ApiSettings;
    tools: Record<string, Deciders>;
    triggers: Record<string, { channel: string; runbook?: string }>;
    timezone: string;
  };
  /** False on a gateway that is standing by or shutting down, which cannot reach the platforms. */
  isActive(): boolean;
  gateway: Gateway;
  store: Store;
  sessions: Sessions;
  sessionBus: SessionBus;
  inbox: Inbox;
  index: SessionIndex;
  indexUpdates: Pick<Queue, "wake">;
  ledger: Ledger;
  audit: AuditTrail;
  freezeLog: FreezeLog;
  runbookFolder: RunbookFolder;
  redactor: Redactor;
  log: Logger;
}
