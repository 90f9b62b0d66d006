import type { Hono } from "hono";
import type { Guard } from "../adapters/web/guard.ts";
import { mountA2a } from "../api/a2a/mount.ts";
import type { ApiDeps } from "../api/deps.ts";
import { mountV1 } from "../api/v1/mount.ts";
import { mountConsole } from "../console/mount.ts";
import type { Services } from "./services.ts";

/** Serves all that the `api` key turns on, and the console. `guard` is the local chat's. This file is loaded on demand. */
export async function serveApi(
  http: Hono,
  services: Services,
  own: Pick<ApiDeps, "gateway" | "runbookFolder" | "isActive">,
  guard?: Guard,
): Promise<void> {
  const { store, sessions, sessionBus, inbox, index, indexUpdates, ledger, audit, freezeLog, redactor, log } = services;
  const config = () => services.settings;
  const deps: ApiDeps = {
    ...own,
    config,
    store,
    sessions,
    sessionBus,
    inbox,
    index,
    indexUpdates,
    ledger,
    audit,
    freezeLog,
    redactor,
    log,
  };
  mountV1(http, deps, mountConsole(http, deps, guard));
  mountA2a(http, deps);
}
