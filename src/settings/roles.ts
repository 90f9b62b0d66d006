import { PLATFORMS, platformNamed } from "../adapters/platforms.ts";

/** What a process does, and so which secrets it needs. A "reader" only looks at the store or the rules. */
export type ProcessRole = "all" | "gateway" | "worker" | "reader";

const CHAT = [...PLATFORMS.map(({ name }) => name), "triggers", "api"];
const WORK = ["models", "mcp", "tools"];
const UNUSED: Record<ProcessRole, string[]> = { all: [], gateway: WORK, worker: CHAT, reader: [...CHAT, ...WORK] };

export const uses = (role: ProcessRole, section: string): boolean => !UNUSED[role].includes(section);

const UNSET = "not-set-in-this-process";

/** A value that passes the schema in place of a variable that this role never reads. */
export function standIn(role: ProcessRole, path: PropertyKey[]): string | undefined {
  // The credentials of presets lie in a policy, but only tools read them.
  const isForTools = path.at(-2) === "env" && path.at(-4) === "inspectAccess";
  const isForPeer = path[0] === "agents" && ["token", "headers", "env"].includes(String(path[3]));
  if (uses(role, isForTools || isForPeer ? "tools" : String(path[0]))) return undefined;
  const key = String(path.at(-1));
  if (/url$|^issuer$/i.test(key)) return `https://${UNSET}.invalid`;
  return (platformNamed(String(path[0]))?.secrets[key]?.prefix ?? "") + UNSET;
}

export const isStandIn = (value: string): boolean => value.includes(UNSET);
