import { existsSync, statSync } from "node:fs";
import { relative } from "node:path";
import { runbookFiles } from "../agent/runbooks/files.ts";
import { checkRunbooks, checkTriggers } from "../app/runbooks.ts";
import { SetupError } from "../base/errors.ts";
import { showInvisible } from "../base/text.ts";
import { loadSettings } from "../settings/load.ts";

async function filesIn(path: string): Promise<string[]> {
  if (!existsSync(path)) throw new SetupError(`There is no file ${path}.`, "Check the path.");
  return statSync(path).isDirectory() ? runbookFiles(path) : [path];
}

/** `threadhand runbook check`: the named files or folders, or else the configured folder and the triggers that use it. */
export async function run(options: { config?: string }, paths: string[]): Promise<number> {
  const settings = await loadSettings({ config: options.config, role: "reader" });
  const configured = settings.runbooks === undefined ? [] : [relative(".", settings.runbooks) || "."];
  const files = (await Promise.all((paths.length ? paths : configured).map(filesIn))).flat();
  if (!files.length)
    throw new SetupError("There are no runbooks to check.", "Name a file, or set `runbooks` in the config.");
  const findings = [...(await checkRunbooks(settings, files)), ...(paths.length ? [] : await checkTriggers(settings))];
  for (const { status, detail } of findings) console.log(showInvisible(status === "ok" ? `ok  ${detail}` : detail));
  return findings.every(({ status }) => status === "ok") ? 0 : 1;
}
