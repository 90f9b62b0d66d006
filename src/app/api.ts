import type { Hono } from "hono";
import type { ApiDeps } from "../api/deps.ts";
import { mountV1 } from "../api/v1/mount.ts";
import type { Services } from "./services.ts";

/** Serves all that the `api` key turns on. This file is loaded only then. */
export async function serveApi(
  http: Hono,
  services: Services,
  own: Pick<ApiDeps, "gateway" | "runbookFolder" | "isActive">,
): Promise<void> {
  const { store, sessions, sessionBus, inbox, index, ledger, audit, freezeLog, redactor, log } = services;
  const config = () => services.settings;
  const deps: ApiDeps = {
    ...own,
    config,
    store,
    sessions,
    sessionBus,
    inbox,
    index,
    ledger,
    audit,
    freezeLog,
    redactor,
    log,
  };
  mountV1(http, deps);
}
