import { dirname, join, resolve } from "node:path";
import { isInside } from "../../../base/paths.ts";
import { readGit } from "./git.ts";
import { type Argument, type PathAccess, touching } from "./options.ts";
import type { Step } from "./parse.ts";
import { PROGRAMS } from "./programs.ts";
import { paced, type Reach, Unproven } from "./reach.ts";
import { commitsOf, findRepository, isInert, printableFiles } from "./repository.ts";
import type { Word } from "./words.ts";

const HARMLESS_ASSIGNMENT = /^(LANG|LC_[A-Z]+|NO_COLOR)=[\w.-]*$|^TZ=\w[\w+/-]*$|^(GIT_)?PAGER=cat$/;

/** Goes on after a failure, so that a path outside the workspace cannot hide a later one from the rules. */
async function checkAll(reach: Reach, folder: string, accesses: PathAccess[]): Promise<void> {
  let failures = 0;
  for await (const access of paced(accesses)) await reach.check(folder, access).catch(() => failures++);
  if (failures > 0) throw new Unproven();
}

async function expandAll(reach: Reach, folder: string, words: Word[]): Promise<Argument[]> {
  const args: Argument[][] = [];
  for (const word of words) args.push(await reach.expand(folder, word));
  return args.flat();
}

/** Bash reads `..` in a cd by its spelling and the system by the real folder, so the two must agree. */
async function proveCd(reach: Reach, folder: string, [target, ...more]: Word[]): Promise<void> {
  if (target?.kind !== "fixed" || more.length > 0 || /^(-|$)/.test(target.value)) throw new Unproven();
  const real = await reach.resolve(folder, target.value);
  if (real !== resolve(reach.root, folder, target.value)) throw new Unproven();
}

async function proveGit(reach: Reach, from: string, args: Argument[]): Promise<void> {
  const read = readGit(args);
  if (!read) throw new Unproven();
  const folder = await reach.resolve(from, read.folder);
  const top = await findRepository(folder);
  const compared = top === reach.root ? [] : read.compares.map((path): PathAccess => ({ path, shows: "contents" }));
  await checkAll(reach, folder, [...read.accesses, ...compared]);
  if (top === undefined) return;
  if (!isInside(top, reach.root)) throw new Unproven();
  if (read.printsConfig) reach.show(join(top, ".git/config"));
  if (!(await isInert(top))) throw new Unproven();
  for (const path of read.stored) reach.show(resolve(/^\.\.?\//.test(path) ? folder : top, path));

  const named = read.prints ? ["HEAD", ...read.revisions] : read.revisions;
  // Without its commits the proof fails, but the rules must still hear of the files that it may print.
  const commits = await commitsOf(folder, named).catch(() => undefined);
  const parents = new Set<string>();
  for await (const file of paced(read.prints ? await printableFiles(folder, read, commits ?? []) : [])) {
    // A committed .npmrc holds settings, and would otherwise make every diff of a JavaScript project ask.
    if (file !== ".npmrc") reach.show(join(top, file));
    parents.add(dirname(join(top, file)));
  }
  if (!commits) throw new Unproven();
  // git grep follows a link that has taken the place of a tracked folder.
  for (const parent of read.searches ? parents : [])
    if ((await reach.resolve(".", parent)) !== parent) throw new Unproven();
}

async function proveIn(reach: Reach, folder: string, { words: [program, ...words], reads }: Step): Promise<void> {
  const reader = PROGRAMS.get(program?.value ?? "");
  if (program?.kind !== "fixed" || !(reader || /^(cd|git)$/.test(program.value))) throw new Unproven();
  await checkAll(reach, folder, touching(await expandAll(reach, folder, reads), "content"));
  if (program.value === "cd") return proveCd(reach, folder, words);
  const args = await expandAll(reach, folder, words);
  if (!reader) return proveGit(reach, folder, args);
  const accesses = reader(args);
  if (!accesses) throw new Unproven();
  await checkAll(reach, folder, accesses);
}

/** Throws unless a step provably does nothing but show workspace files, which it notes in `reach.seen`. */
export async function proveReadOnly(reach: Reach, step: Step): Promise<void> {
  // Also a step that fails for another reason is followed first, for the sake of what it shows.
  for (const folder of step.folders) await proveIn(reach, folder, step);
  const harmless = step.assignments.every((assignment) => HARMLESS_ASSIGNMENT.test(assignment));
  if (step.obscure || step.writes.length > 0 || !harmless) throw new Unproven();
}
