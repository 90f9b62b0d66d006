import { execFile } from "node:child_process";
import { lstat, readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { baseEnvironment } from "../../../workspace/local/process/environment.ts";
import type { GitRead } from "./git.ts";

/** For commands that run unasked: git then reads no config but the repository's, and runs and fetches nothing. */
export const GUARDED_GIT: Record<string, string> = {
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_ATTR_NOSYSTEM: "1",
  GIT_OPTIONAL_LOCKS: "0",
  GIT_ALLOW_PROTOCOL: "none",
  GIT_CONFIG_COUNT: "4",
  ...Object.fromEntries(
    Object.entries({
      "core.fsmonitor": "false",
      "core.hooksPath": "/dev/null",
      "safe.bareRepository": "explicit",
      // The checks here stand in for git's check of the owner, whose exceptions live in the global config.
      "safe.directory": "*",
    }).flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]),
  ),
};

/** Settings that name no program and no file. Attributes can only select a program that the config defines. */
const INERT = new RegExp(
  `^(${[
    "core\\.(repositoryformatversion|filemode|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol|safecrlf|quotepath|abbrev|sparsecheckout(cone)?)",
    "remote\\..+\\.(url|pushurl|fetch|push|tagopt|prune|gh-resolved)",
    "branch\\..+\\.(remote|pushremote|merge|rebase|description|vscode-merge-base)",
    "(user|pull|push|fetch|init|color|advice|gc|rerere|alias)\\..+",
    "(commit|tag)\\.gpgsign|extensions\\.objectformat|diff\\.(renames|algorithm)|merge\\.(ff|conflictstyle)",
  ].join("|")})\n|^core\\.bare\nfalse$`,
);
const MOST_ENTRIES = 20_000;
const SUBMODULE = "160000";

const exists = (path: string) => lstat(path).then(Boolean, () => false);

async function git(folder: string, args: string[], separator = "\0", input = ""): Promise<string[]> {
  const env = { ...baseEnvironment(), ...GUARDED_GIT };
  const running = promisify(execFile)("git", args, { cwd: folder, env, timeout: 5000, maxBuffer: 4_000_000 });
  // A git that has gone already is reported by its exit.
  running.child.stdin?.on("error", () => {}).end(input);
  return (await running).stdout.split(separator).slice(0, -1);
}

let gitSections: Set<string> | undefined;

/** Git ignores a section of the config that it does not know, such as an editor's. */
async function isForeign(setting: string): Promise<boolean> {
  const sectionOf = (key: string) => key.toLowerCase().split(".")[0] ?? "";
  gitSections ??= new Set((await git("/", ["help", "--config"], "\n")).map(sectionOf));
  return gitSections.has("filter") && !gitSections.has(sectionOf(setting));
}

/** The top of the repository that git would find from `folder`. Throws if it might find a bare one. */
export async function findRepository(folder: string): Promise<string | undefined> {
  if (await exists(join(folder, ".git"))) return folder;
  if (await exists(join(folder, "HEAD"))) throw new Error("A bare repository has a config of its own.");
  return dirname(folder) === folder ? undefined : findRepository(dirname(folder));
}

async function isSelfContained(gitFolder: string): Promise<boolean> {
  if (!(await lstat(gitFolder)).isDirectory()) return false;
  const leads = ["commondir", "config.worktree", "objects/info/alternates", "hooks/post-index-change"];
  if ((await Promise.all(leads.map((name) => exists(join(gitFolder, name))))).includes(true)) return false;
  const folders = [gitFolder];
  let entries = 0;
  for (const folder of folders) {
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      if (++entries > MOST_ENTRIES || !(entry.isFile() || entry.isDirectory())) return false;
      if (entry.isDirectory()) folders.push(join(folder, entry.name));
    }
  }
  return true;
}

/** Whether reading the repository at `top` can neither run a program nor lead out of it. May throw, which means no. */
export async function isInert(top: string): Promise<boolean> {
  const gitFolder = join(top, ".git");
  if (!(await isSelfContained(gitFolder))) return false;
  const settings = await git("/", ["config", "--file", join(gitFolder, "config"), "--list", "-z"]);
  for (const setting of settings) if (!INERT.test(setting) && !(await isForeign(setting))) return false;
  // Naming the folder fails if it is no repository, where git would otherwise look further up.
  const index = await git(top, [`--git-dir=${gitFolder}`, "ls-files", "--stage", "-z"]);
  // A submodule has a config of its own.
  return !index.some((entry) => entry.startsWith(SUBMODULE));
}

/** The commits that `words` name. Throws unless each other word is no object at all, as a path is. */
export async function commitsOf(folder: string, words: string[]): Promise<string[]> {
  // An upstream or a reflog entry is a commit, and git gives up on one that is absent.
  const unsure = words.filter((word) => word && !/@\{[^{}]*\}[~^\d]*$/.test(word));
  if (unsure.length === 0) return [];
  const asked = unsure.map((word) => `${word.replace(/\^(!|@|-\d*)$/, "")}^{}\n`).join("");
  const objects = await git(folder, ["cat-file", "--batch-check=%(objectname) %(objecttype)"], "\n", asked);
  const found = objects.filter((object) => !object.endsWith(" missing"));
  if (!found.every((object) => object.endsWith(" commit"))) throw new Error("A blob or a tree has no name to judge.");
  return [...new Set(found.map((object) => object.replace(" commit", "")))];
}

/**
 * The files that a command may print, from the repository's top, under the names that they have or had. Only for a
 * repository that is inert.
 */
export async function printableFiles(
  folder: string,
  { prints = [], depth }: GitRead,
  commits: string[],
): Promise<string[]> {
  const paths = ["--", ...(prints.length > 0 ? prints : [":/"])];
  const tracked = (...options: string[]) => git(folder, ["ls-files", "-z", "--full-name", ...options, ...paths]);
  const changed = (...options: string[]) =>
    git(folder, [
      ..."log -z -m --format= --name-only --no-renames --full-history".split(" "),
      ...options,
      ...commits,
      ...paths,
    ]);
  const lists = [await tracked()];
  if (depth === "history") lists.push(await changed("--diff-filter=A", "--all", "--reflog"));
  else for (const commit of commits) lists.push(await tracked(`--with-tree=${commit}`));
  if (depth === "parents" && commits.length > 0) lists.push(await changed("--diff-filter=D", "--no-walk"));
  return [...new Set(lists.flat())].filter(Boolean);
}
