import { resolve } from "node:path";
import { credentialFiles } from "../agent/permissions/inspect/access.ts";
import { scriptsOf } from "../base/argv.ts";
import { isInside } from "../base/paths.ts";
import type { Settings } from "../settings/load.ts";

/** The scripts of team commands, MCP servers and coding agents. Whoever could edit one would run code with its secrets, unasked. */
function scriptsIn({ tools, mcp, agents, configDir }: Settings, root: string): string[] {
  const argvs = [
    ...Object.values(tools).flatMap(({ run, dryRun }) => [run, dryRun]),
    ...Object.values(mcp).map(({ command = "", args = [] }) => [command, ...args]),
    ...Object.values(agents).map(({ acp }) => acp && [acp.command, ...acp.args]),
  ];
  // The sandbox masks hidden files wherever they are, and it still needs the system's programs.
  const isLocal = (path: string) => [configDir, root].some((folder) => isInside(path, folder));
  return argvs
    .flatMap(scriptsOf)
    .map((path) => resolve(configDir, path))
    .filter(isLocal);
}

/** The bot's own files, which no tool may reach even where they lie inside a workspace. */
export function hiddenPaths(settings: Settings, root: string): string[] {
  const { configFile, configDir, dataDir, prompts, skills, runbooks, defaults, channels } = settings;
  // Both config names are hidden even if absent, since the next start could read one that a tool made.
  const beside = [".env", "threadhand.yaml", "threadhand.yml"].map((name) => resolve(configDir, name));
  const channelPrompts = [defaults, ...Object.values(channels)].map((policy) => policy.prompts);
  const keyFiles = Object.values(settings.models)
    .flatMap(({ credentials }) => credentials?.keyFile ?? [])
    .map((path) => resolve(path));
  const credentials = [defaults, ...Object.values(channels)].flatMap((policy) => credentialFiles(policy.inspectAccess));
  const logins = [defaults, ...Object.values(channels)].flatMap(({ remote: { ssh, kubernetes } = {} }) => [
    ssh?.identityFile,
    ssh?.knownHostsFile,
    kubernetes?.kubeconfig,
  ]);
  const agentHomes = Object.values(settings.agents).map(({ acp }) => acp?.home && resolve(configDir, acp.home));
  const paths = [
    ...agentHomes,
    ...logins,
    configFile,
    ...beside,
    dataDir,
    prompts,
    skills,
    runbooks,
    ...channelPrompts,
    ...keyFiles,
    ...credentials,
  ];
  return [...new Set([...paths.flatMap((path) => path ?? []), ...scriptsIn(settings, root)])];
}
