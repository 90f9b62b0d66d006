import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { cp, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { scriptsOf } from "../../../base/argv.ts";
import { messageOf } from "../../../base/errors.ts";
import { hostPatternOf } from "../../../base/hosts.ts";
import type { Dialog } from "../../../workspace/workspace.ts";
import type { AcpSettings } from "./settings.ts";

export interface Folders {
  configDir: string;
  dataDir: string;
}

export type Program = Pick<Dialog, "files" | "hosts" | "home"> & {
  argv: string[];
  env?: Record<string, string>;
  /** What a new `home` is a copy of. */
  template?: string;
};

const homesOf = (dataDir: string, session: string) => join(dataDir, "agents", session);

/** How an agent starts in one thread. On the bot's machine its paths start at the config, since the model writes to the workspace. */
export function programOf(
  name: string,
  { command, args, env, home: template, files = [], hosts = [] }: AcpSettings,
  { configDir, dataDir }: Folders,
  { session, isRemote }: { session: string; isRemote: boolean },
): Program {
  const absolute = (path: string) => resolve(configDir, path.replace(/^~(?=$|\/)/, homedir));
  const scripts = isRemote ? [] : scriptsOf([command, ...args]);
  const shared = env?.HOME && absolute(env.HOME);
  const home = shared || join(homesOf(dataDir, session), name);
  return {
    argv: [command, ...args].map((word) => (scripts.includes(word) ? absolute(word) : word)),
    env: !isRemote && (shared || template) ? { ...env, HOME: home } : env,
    files: [...files, ...scripts].map(absolute),
    hosts: hosts.flatMap((host) => hostPatternOf(host) ?? []),
    home,
    template: template && !isRemote ? absolute(template) : undefined,
  };
}

/** It is copied only once: later the agent could have put a link there, through which a copy would write elsewhere. */
export async function prepareHome({ home, template }: Program): Promise<void> {
  if (!template || existsSync(home)) return;
  const draft = `${home}.new`;
  await rm(draft, { recursive: true, force: true });
  await cp(template, draft, { recursive: true, dereference: true }).catch((error) => {
    throw new Error(`The agent's \`home\` could not be copied: ${messageOf(error)}`);
  });
  await rename(draft, home);
}

/** Removes what agents have kept of a thread, such as their conversations. */
export async function removeAgentHomes(dataDir: string, session: string): Promise<void> {
  const folder = homesOf(dataDir, session);
  const remove = () => rm(folder, { recursive: true, force: true });
  // Some package managers make their caches read-only.
  await remove().catch(() => promisify(execFile)("chmod", ["-R", "u+rwX", folder]).then(remove));
}
