import { resolve } from "node:path";
import { credentialFiles } from "../agent/permissions/inspect/access.ts";
import { isInside } from "../base/paths.ts";
import type { Settings } from "../settings/load.ts";

const INTERPRETER = /(^|\/)((ba|da|z)?sh|node|tsx|python[\d.]*|ruby|perl|php)$/;

/** The files that an argv runs: its program, and the script that it hands to an interpreter. */
function scriptsOf([program = "", ...args]: string[] = []): string[] {
  const script = INTERPRETER.test(program) ? args.find((arg) => !arg.startsWith("-")) : undefined;
  // After -c or -e comes code, not a path.
  const isFile =
    script !== undefined && /^[^\s;|&$(){}]+$/.test(script) && !args.some((arg) => /^-[a-z]*[cem]$/.test(arg));
  return [...(program.includes("/") ? [program] : []), ...(isFile ? [script] : [])];
}

/** The scripts of team commands and MCP servers. Whoever could edit one would run code with its secrets, unasked. */
function scriptsIn({ tools, mcp, configDir }: Settings, root: string): string[] {
  const argvs = [
    ...Object.values(tools).flatMap(({ run, dryRun }) => [run, dryRun]),
    ...Object.values(mcp).map(({ command = "", args = [] }) => [command, ...args]),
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
  const paths = [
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
