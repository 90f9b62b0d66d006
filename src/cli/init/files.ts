import { appendFileSync, chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { stringify } from "yaml";
import { messageOf, SetupError } from "../../base/errors.ts";
import { packagePath } from "../../base/paths.ts";
import { readEnvironment, readText } from "../../settings/environment.ts";
import type { Answers } from "./interview.ts";

const NO_MODEL = `# With no model here, a provider's key in .env (such as ANTHROPIC_API_KEY) is used, or else the scripted demo.
# models:
#   main: { provider: anthropic }
`;

interface Folders {
  workspace?: string;
  /** The workspace, or without one a folder nearby, if it is a git repository. */
  repository?: string;
}

function workspaceLines({ workspace, repository }: Folders): string {
  const folder = `workspace: ${JSON.stringify(workspace ?? repository ?? "./work")}`;
  const lines = [
    workspace ? folder : `# ${folder} # unset, each channel has its own folder under dataDir`,
    `${workspace && repository ? "" : "# "}isolate: thread # for a git repository: a worktree for each thread`,
  ];
  return lines.join("\n  ");
}

function configText({ platform, section, models, defaults, presets }: Answers, folders: Folders): string {
  const inspect =
    presets.chosen.length > 0
      ? `inspect: ${JSON.stringify(presets.chosen)}`
      : `# inspect: [${presets.installed.join(", ")}]`;
  const approvers = defaults.approvers?.map((id) => JSON.stringify(id)).join(", ");
  return `# yaml-language-server: $schema=${pathToFileURL(packagePath("config/threadhand.schema.json"))}
# Every key is described in ${packagePath("docs/configuration.md")}
# Secrets live in .env, beside this file.

dataDir: ./data # threads, the ledger and the audit trail
timezone: ${Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC"} # of budgets, reports and schedules

${section ? stringify({ [platform.name]: section }) : "# With no other platform here, the local web chat runs.\n"}
${models ? stringify({ models }) : NO_MODEL}
defaults: # the policy of every channel
  mode: ask # ask | accept-edits | read-only | unattended | bypass
  sandbox: ${defaults.sandbox} # none | bubblewrap
  ${approvers ? `approvers: [${approvers}]` : "# approvers: [] # who may approve; unset, the platform's admins"}
  ${inspect} # programs that may look without a card
  ${workspaceLines(folders)}
  # allow: ["shell(npm test)"] # runs without asking; also \`ask\` and \`deny\`
  # budget: { daily: 5, monthly: 100 } # US dollars for each channel

# channels: # overrides, key by key
#   "${platform.ids.exampleChannel}": { approvals: 2 }
`;
}

/** Adds the variables that `.env` lacks, and leaves its other lines as they are. */
function saveVariables(folder: string, variables: Record<string, string>): boolean {
  const file = join(folder, ".env");
  const saved = readEnvironment(folder, {});
  const lines = Object.entries(variables)
    .filter(([name]) => !saved[name])
    .map(([name, value]) => `${name}=${/^[\w./:+=-]+$/.test(value) ? value : JSON.stringify(value)}\n`);
  if (lines.length === 0) return false;
  let lead = "";
  if (existsSync(file)) {
    if (readFileSync(file).includes(0)) throw new Error(".env is UTF-16; save it as UTF-8");
    if (/[^\n]$/.test(readText(file))) lead = "\n";
    chmodSync(file, 0o600);
  }
  appendFileSync(file, lead + lines.join(""), { mode: 0o600 });
  return true;
}

/** Writes the config and its secrets, and returns the files that it touched. */
export function writeFiles(file: string, answers: Answers, folders: Folders): string[] {
  const folder = dirname(file);
  try {
    mkdirSync(folder, { recursive: true });
    const secrets = saveVariables(folder, answers.variables) ? [join(folder, ".env")] : [];
    writeFileSync(file, configText(answers, folders), { flag: "wx" });
    return [file, ...secrets];
  } catch (cause) {
    const fix = "Correct that, or choose another place with --config.";
    throw new SetupError(`Cannot write to ${folder} (${messageOf(cause)}).`, fix, { cause });
  }
}
