import { configuredPlatforms, PLATFORMS } from "../../adapters/platforms.ts";
import { listSkills } from "../../agent/context/skills.ts";
import { runbookFiles, runbookName } from "../../agent/runbooks/files.ts";
import { BUILT_IN_TOOLS } from "../../agent/tools/builtin.ts";
import type { Finding } from "../../base/errors.ts";
import { closest } from "../../base/suggest.ts";
import { readEnvironment } from "../../settings/environment.ts";
import type { Settings } from "../../settings/load.ts";

type Warning = Exclude<Finding, { status: "ok" }>;

/** Tokens that were meant to connect a platform, and do not. */
export function checkUnusedTokens(settings: Settings): Warning[] {
  const env = readEnvironment(settings.configDir, process.env);
  const connected = configuredPlatforms(settings).map(({ platform }) => platform);
  return PLATFORMS.filter((platform) => !connected.includes(platform)).flatMap(({ name, secrets }): Warning[] => {
    const [token] = Object.values(secrets);
    const written = [token?.variable, token?.mistakenFor].find((variable) => variable && env[variable]);
    if (!written) return [];
    const detail = `${written} is set, but nothing uses it.`;
    const fix = settings.configFile
      ? `To connect, add \`${name}\` to the config; see docs/${name}.md.`
      : `To connect, name it ${token?.variable}.`;
    return [{ check: name, status: "warn", detail, fix }];
  });
}

/** `api.a2a` serves nobody unless a token has its channel. That channel is checked with the token's others. */
export function checkA2aTokens({ api }: Settings): Finding[] {
  if (!api?.a2a) return [];
  const [check, { channel }] = ["A2A server", api.a2a];
  const names = Object.entries(api.tokens).flatMap(([name, { channels }]) => (channels.includes(channel) ? name : []));
  if (names.length) return [{ check, status: "ok", detail: `These tokens can send tasks: ${names.join(", ")}.` }];
  const fix = `Add ${channel} to the \`channels\` of a token under \`api.tokens\`.`;
  return [{ check, status: "warn", detail: "No token can send tasks.", fix }];
}

/** A misspelt name under `disable` leaves the thing on. Loading the config cannot tell, as it reads no skill or runbook. */
export async function checkDisabled(settings: Settings): Promise<Finding[]> {
  const { tools, mcp, agents, defaults, channels } = settings;
  const known = [
    ...BUILT_IN_TOOLS,
    ...Object.keys({ ...tools, ...mcp, ...agents }),
    ...(await listSkills(settings.skills, [])).map(({ name }) => name),
    ...(await runbookFiles(settings.runbooks)).map(runbookName),
  ];
  const names = new Set([defaults, ...Object.values(channels)].flatMap(({ disable = [] }) => disable));
  return [...names]
    .filter((name) => !known.includes(name) && !name.includes("__"))
    .map((name) => {
      const likely = closest(name, known);
      const fix = likely ? `Did you mean "${likely}"?` : "Name a tool, MCP server, skill, runbook or agent.";
      return { check: "Disable", status: "warn", detail: `"${name}" names nothing, so it turns nothing off.`, fix };
    });
}
