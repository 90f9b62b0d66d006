import { Hono } from "hono";
import { RunbookFolder } from "../../src/agent/runbooks/folder.ts";
import { mountV1 } from "../../src/api/v1/mount.ts";
import { knownTo } from "../../src/app/runbooks.ts";
import type { App } from "../../src/app/start.ts";

/** /v1 of a bot in this process, to which this person is signed in. */
export function signedInAs(app: App, id: string): Hono {
  const { settings, gateway } = app;
  const runbookFolder = new RunbookFolder(settings, () => knownTo(settings));
  const http = new Hono();
  const deps = { ...app, gateway, runbookFolder, config: () => settings, isActive: () => true };
  mountV1(http, deps, async () => ({ kind: "person", id }));
  return http;
}
