import { join } from "node:path";
import type { Disk, Worktree } from "../../../workspace/disk.ts";
import type { GitRead } from "./git.ts";
import { upFrom } from "./path-tracer.ts";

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

const git = async (disk: Disk, folder: string, args: string[], separator = "\0", input = ""): Promise<string[]> =>
  (await disk.git(folder, args, GUARDED_GIT, input)).split(separator).slice(0, -1);

/** Whether git ignores all these settings. It ignores a section that it does not know, such as an editor's. */
async function areForeign(disk: Disk, settings: string[]): Promise<boolean> {
  if (settings.length === 0) return true;
  const sectionOf = (key: string) => key.toLowerCase().split(".")[0] ?? "";
  const known = new Set((await git(disk, "/", ["help", "--config"], "\n")).map(sectionOf));
  return known.has("filter") && !settings.some((setting) => known.has(sectionOf(setting)));
}

/** The top of the repository that git would find from `folder`. Throws if it might find a bare one. */
export async function findRepository(disk: Disk, folder: string): Promise<string | undefined> {
  const folders = upFrom(folder);
  const signs = await disk.kinds(folders.flatMap((each) => [join(each, ".git"), join(each, "HEAD")]));
  const first = signs.findIndex(Boolean);
  if (first % 2 === 1) throw new Error("A bare repository has a config of its own.");
  return first < 0 ? undefined : folders[first / 2];
}

async function isSelfContained(disk: Disk, gitFolder: string): Promise<boolean> {
  const leads = ["commondir", "config.worktree", "objects/info/alternates", "hooks/post-index-change"];
  const [own, ...found] = await disk.kinds([gitFolder, ...leads.map((name) => join(gitFolder, name))]);
  if (own !== "folder" || found.some(Boolean)) return false;
  let left = MOST_ENTRIES;
  for (let folders = [gitFolder]; folders.length > 0; ) {
    const below: string[] = [];
    for (const [index, entries] of (await disk.entries(folders, left)).entries()) {
      if (!entries?.every(({ name, kind }) => kind === "file" || (kind === "folder" && !name.includes("\ufffd"))))
        return false;
      for (const { name, kind } of entries) if (kind === "folder") below.push(`${folders[index]}/${name}`);
      left -= entries.length;
      if (left < 0) return false;
    }
    folders = below;
  }
  return true;
}

/** Whether the worktree's pointers, which a command can change, still lead to its own repository. */
async function isIntact(disk: Disk, { own }: Worktree): Promise<boolean> {
  const [pointer, common, config] = await disk.locate(
    [join(disk.root, ".git"), `${own}/commondir`, `${own}/config.worktree`],
    4096,
  );
  const expected = Buffer.from(`gitdir: ${own}\n`).toString("latin1");
  return pointer?.text === expected && common?.text === "../..\n" && !config?.targetKind;
}

/** Whether reading the repository at `top` can neither run a program nor lead out of it. May throw, which means no. */
export async function isInert(disk: Disk, top: string): Promise<boolean> {
  const worktree = top === disk.root ? disk.worktree : undefined;
  if (worktree && !(await isIntact(disk, worktree))) return false;
  const gitFolder = worktree?.common ?? join(top, ".git");
  if (!(await isSelfContained(disk, gitFolder))) return false;
  const settings = await git(disk, "/", ["config", "--file", join(gitFolder, "config"), "--list", "-z"]);
  if (
    !(await areForeign(
      disk,
      settings.filter((setting) => !INERT.test(setting)),
    ))
  )
    return false;
  // Naming the folder fails if it is no repository, where git would otherwise look further up.
  const index = await git(disk, top, [`--git-dir=${worktree?.own ?? gitFolder}`, "ls-files", "--stage", "-z"]);
  // A submodule has a config of its own.
  return !index.some((entry) => entry.startsWith(SUBMODULE));
}

/** The commits that `words` name. Throws unless each other word is no object at all, as a path is. */
export async function commitsOf(disk: Disk, folder: string, words: string[]): Promise<string[]> {
  // An upstream or a reflog entry is a commit, and git gives up on one that is absent.
  const unsure = words.filter((word) => word && !/@\{[^{}]*\}[~^\d]*$/.test(word));
  if (unsure.length === 0) return [];
  const asked = unsure.map((word) => `${word.replace(/\^(!|@|-\d*)$/, "")}^{}\n`).join("");
  const objects = await git(disk, folder, ["cat-file", "--batch-check=%(objectname) %(objecttype)"], "\n", asked);
  const found = objects.filter((object) => !object.endsWith(" missing"));
  if (!found.every((object) => object.endsWith(" commit"))) throw new Error("A blob or a tree has no name to judge.");
  return [...new Set(found.map((object) => object.replace(" commit", "")))];
}

/**
 * The files that a command may print, from the repository's top, under the names that they have or had. Only for a
 * repository that is inert.
 */
export async function printableFiles(
  disk: Disk,
  folder: string,
  { prints = [], depth }: GitRead,
  commits: string[],
): Promise<string[]> {
  const paths = ["--", ...(prints.length > 0 ? prints : [":/"])];
  const tracked = (...options: string[]) => git(disk, folder, ["ls-files", "-z", "--full-name", ...options, ...paths]);
  const changed = (...options: string[]) =>
    git(disk, folder, [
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
