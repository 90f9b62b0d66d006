import { existsSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { intro, outro } from "@clack/prompts";
import { SetupError } from "../base/errors.ts";
import { readEnvironment } from "../settings/environment.ts";
import { findConfig } from "../settings/load.ts";
import { Dialog } from "./init/dialog.ts";
import { writeFiles } from "./init/files.ts";
import { type Flags, Interview } from "./init/interview.ts";

const shown = (file: string) => (relative(".", file).startsWith("..") ? file : relative(".", file));

export async function run(options: Flags & { config?: string; yes?: boolean; workspace?: string }): Promise<void> {
  const file = resolve(options.config ?? findConfig(".") ?? "threadhand.yaml");
  if (existsSync(file)) {
    const fix = "Edit it and run `threadhand doctor`, or name a new file with --config.";
    throw new SetupError(`${shown(file)} exists, and init overwrites nothing.`, fix);
  }
  const dialog = new Dialog(!options.yes && Boolean(process.stdin.isTTY && process.stdout.isTTY));
  if (dialog.interactive) intro("Set up Threadhand");
  const answers = await new Interview(dialog, options, readEnvironment(dirname(file), process.env)).run();
  const workspace = options.workspace && resolve(options.workspace);
  const repository = (workspace ? [workspace] : [dirname(file), join(dirname(file), "work")]).find((folder) =>
    existsSync(join(folder, ".git")),
  );
  const written = writeFiles(file, answers, { workspace, repository });
  if (repository) {
    const advice = workspace
      ? "so each thread gets a worktree of it"
      : "so if it is to be the `workspace`, give each thread a worktree";
    dialog.say(`${repository} is a git repository, ${advice}: \`isolate: thread\`.`);
  }

  // In a checkout, `threadhand` is not on the PATH.
  const entry = process.argv[1] ?? "";
  const program = basename(entry) === "threadhand" ? "threadhand" : `node ${shown(entry)}`;
  const flag = options.config ? ` --config ${shown(file)}` : "";
  dialog.say(
    `Wrote ${written.map(shown).join(" and ")}.${written.length > 1 ? " Keep .env out of version control." : ""}`,
  );
  const next = `Check it:  ${program} doctor${flag}\n${dialog.interactive ? "   " : ""}Start it:  ${program} start${flag}`;
  if (dialog.interactive) outro(next);
  else console.log(next);
}
