import { dirname, join, resolve } from "node:path";
import { readGit } from "./git.ts";
import type { Access, Argument } from "./options.ts";
import type { Step } from "./parse.ts";
import { PROGRAMS } from "./programs.ts";
import { isWithin, type Reach, Unproven } from "./reach.ts";
import { findRepository, isInert, trackedFiles } from "./repository.ts";
import type { Word } from "./words.ts";

const HARMLESS_ASSIGNMENT = /^(LANG|LC_[A-Z]+|NO_COLOR)=[\w.-]*$|^TZ=\w[\w+/-]*$|^(GIT_)?PAGER=cat$/;

async function checkAll(reach: Reach, folder: string, accesses: Access[]): Promise<string[]> {
  const files: string[][] = [];
  for (const access of accesses) files.push(await reach.check(folder, access));
  return files.flat();
}

async function expandAll(reach: Reach, folder: string, words: Word[]): Promise<Argument[]> {
  const args: Argument[][] = [];
  for (const word of words) args.push(await reach.expand(folder, word));
  return args.flat();
}

/** Bash reads `..` in a cd by its spelling and the system by the real folder, so the two must agree. */
async function proveCd(reach: Reach, folder: string, [target, ...more]: Word[]): Promise<string[]> {
  if (target?.kind !== "fixed" || more.length > 0 || /^(-|$)/.test(target.value)) throw new Unproven();
  const real = await reach.resolve(folder, target.value);
  if (real !== resolve(reach.root, folder, target.value)) throw new Unproven();
  return [];
}

async function proveGit(reach: Reach, from: string, args: Argument[]): Promise<string[]> {
  const read = readGit(args);
  if (!read) throw new Unproven();
  const folder = await reach.resolve(from, read.folder);
  const top = await findRepository(folder);
  const compared = top === reach.root ? [] : read.compares.map((path): Access => ({ path, shows: "contents" }));
  const files = await checkAll(reach, folder, [...read.accesses, ...compared]);
  if (top === undefined) return files;
  if (!isWithin(top, reach.root) || !(await isInert(top, read.printsConfig))) throw new Unproven();
  if (!read.prints) return files;

  const parents = new Set<string>();
  for (const [index, file] of (await trackedFiles(folder, read.prints)).entries()) {
    if (index % 1000 === 999) await new Promise(setImmediate);
    // A committed .npmrc holds settings, and would otherwise make every diff of a JavaScript project ask.
    if (file !== ".npmrc") files.push(reach.vet(join(top, file)));
    parents.add(dirname(join(top, file)));
  }
  // git grep follows a link that has taken the place of a tracked folder.
  for (const parent of read.searches ? parents : [])
    if ((await reach.resolve(".", parent)) !== parent) throw new Unproven();
  return files;
}

async function proveIn(reach: Reach, folder: string, { words: [program, ...words], reads }: Step): Promise<string[]> {
  const reader = PROGRAMS.get(program?.value ?? "");
  if (program?.kind !== "fixed" || !(reader || /^(cd|git)$/.test(program.value))) throw new Unproven();
  const inputs = (await expandAll(reach, folder, reads)).map(
    ({ value }): Access => ({ path: value, shows: "content" }),
  );
  const files = await checkAll(reach, folder, inputs);
  if (program.value === "cd") return proveCd(reach, folder, words);
  const args = await expandAll(reach, folder, words);
  if (!reader) return [...files, ...(await proveGit(reach, folder, args))];
  const accesses = reader(args);
  if (!accesses) throw new Unproven();
  return [...files, ...(await checkAll(reach, folder, accesses))];
}

/** Returns the workspace files that a step shows. Throws unless it provably does nothing else. */
export async function proveReadOnly(reach: Reach, step: Step): Promise<string[]> {
  const harmless = step.assignments.every((assignment) => HARMLESS_ASSIGNMENT.test(assignment));
  if (step.obscure || step.writes.length > 0 || !harmless) throw new Unproven();
  const files: string[][] = [];
  for (const folder of step.folders) files.push(await proveIn(reach, folder, step));
  return files.flat();
}
