import { PLATFORMS } from "../adapters/platforms.ts";
import { jsonLine, withStyle } from "../adapters/terminal/text.ts";
import { diagnoseSkills } from "../agent/context/skills.ts";
import { runbookFiles } from "../agent/runbooks/files.ts";
import { checkRunbooks, checkTriggers } from "../app/runbooks.ts";
import { type Finding, messageOf, SetupError } from "../base/errors.ts";
import { createRedactor } from "../base/redact.ts";
import { plural, showInvisible } from "../base/text.ts";
import { loadSettings, type Settings } from "../settings/load.ts";
import { diagnoseStore } from "../store/diagnose.ts";
import { checkRemoteAgents } from "./doctor/agents.ts";
import { checkCodingAgents } from "./doctor/coding-agents.ts";
import {
  checkEnvFile,
  checkFolders,
  checkMedia,
  checkPort,
  checkPrograms,
  checkProxy,
  checkSandbox,
} from "./doctor/machine.ts";
import { checkModels } from "./doctor/models.ts";
import { checkPlatform } from "./doctor/platforms.ts";
import { checkPresets } from "./doctor/presets.ts";
import { checkA2aTokens, checkDisabled, checkUnusedTokens } from "./doctor/unused.ts";
import { checkWorkspaces } from "./doctor/workspaces.ts";

const CHECKS: Record<string, (settings: Settings) => Finding[] | Promise<Finding[]>> = {
  Config: ({ configFile }) => [
    { check: "Config", status: "ok", detail: configFile ?? "No file; using the environment." },
  ],
  Secrets: checkEnvFile,
  Folders: checkFolders,
  Programs: checkPrograms,
  Tokens: checkUnusedTokens,
  "A2A server": checkA2aTokens,
  Disable: checkDisabled,
  Proxy: checkProxy,
  ...Object.fromEntries(
    PLATFORMS.map((platform) => [platform.title, (settings: Settings) => checkPlatform(platform, settings)]),
  ),
  Models: checkModels,
  Store: diagnoseStore,
  Sandbox: checkSandbox,
  Video: checkMedia,
  Workspace: checkWorkspaces,
  Presets: checkPresets,
  "Coding agents": checkCodingAgents,
  async MCP(settings) {
    if (Object.keys(settings.mcp).length === 0) return [];
    const { withMcpServers } = await import("./mcp-servers.ts");
    return withMcpServers(settings, settings.mcp, (servers) => servers.diagnose());
  },
  "Remote agents": checkRemoteAgents,
  Skills: ({ skills }) => diagnoseSkills(skills),
  Runbooks: async (settings) => checkRunbooks(settings, await runbookFiles(settings.runbooks)),
  Triggers: checkTriggers,
  Port: checkPort,
};

const failure = (check: string, error: unknown): Finding =>
  error instanceof SetupError
    ? { check, status: "fail", detail: error.problem, fix: error.fix }
    : { check, status: "fail", detail: messageOf(error), fix: "Correct what this names, then run doctor again." };

/** All checks run at once, and one that throws hides no other. */
async function* examine(config: string | undefined): AsyncGenerator<Finding> {
  let settings: Settings;
  try {
    settings = await loadSettings({ config });
  } catch (error) {
    yield failure("Config", error);
    return;
  }
  const redactor = createRedactor(settings.secrets);
  const running = Object.entries(CHECKS).map(async ([name, check]) => {
    try {
      return await check(settings);
    } catch (error) {
      return [failure(name, error)];
    }
  });
  for (const findings of running) yield* redactor.deep(await findings);
}

const COLOURS = { ok: "green", warn: "yellow", fail: "red" } as const;
const NAME_WIDTH = 22;

function render(finding: Finding): string {
  const label = finding.status.padEnd(5);
  const status = withStyle(label, COLOURS[finding.status]);
  const text = finding.status === "ok" ? finding.detail : `${finding.detail}\nFix: ${finding.fix}`;
  const indented = text.replaceAll("\n", `\n${" ".repeat(label.length + NAME_WIDTH + 2)}`);
  const name = finding.check.replace(/^./, (letter) => letter.toUpperCase());
  return `${status} ${showInvisible(`${name.padEnd(NAME_WIDTH)} ${indented}`)}`;
}

export async function run({ config, json }: { config?: string; json?: boolean }): Promise<number> {
  const counts = { ok: 0, warn: 0, fail: 0 };
  for await (const finding of examine(config)) {
    counts[finding.status]++;
    console.log(json ? jsonLine(finding) : render(finding));
  }
  if (!json) console.log(`\n${plural(counts.fail, "failure")}, ${plural(counts.warn, "warning")}.`);
  return counts.fail > 0 ? 1 : 0;
}
