import { dirname, join, resolve } from "node:path";
import { isInside } from "../../../base/paths.ts";
import { readGit } from "./git.ts";
import { type Argument, type PathAccess, touching } from "./options.ts";
import type { ShellStep } from "./parse.ts";
import { type PathTracer, paced, Unproven } from "./path-tracer.ts";
import { presetFor, provePreset } from "./presets/prove.ts";
import { PROGRAMS } from "./programs.ts";
import { commitsOf, findRepository, isInert, printableFiles } from "./repository.ts";
import type { Word } from "./words.ts";

const HARMLESS_ASSIGNMENT = /^(LANG|LC_[A-Z]+|NO_COLOR)=[\w.-]*$|^TZ=\w[\w+/-]*$|^(GIT_)?PAGER=cat$/;

async function expandAll(tracer: PathTracer, folder: string, words: Word[]): Promise<Argument[]> {
  const args: Argument[][] = [];
  for (const word of words) args.push(await tracer.expand(folder, word));
  return args.flat();
}

/** Bash reads `..` in a cd by its spelling and the system by the real folder, so the two must agree. */
async function proveCd(tracer: PathTracer, folder: string, [target, ...more]: Word[]): Promise<void> {
  if (target?.kind !== "fixed" || more.length > 0 || /^(-|$)/.test(target.value)) throw new Unproven();
  const real = await tracer.resolve(folder, target.value);
  if (real !== resolve(tracer.root, folder, target.value)) throw new Unproven();
}

async function proveGit(tracer: PathTracer, from: string, args: Argument[]): Promise<void> {
  const read = readGit(args);
  if (!read) throw new Unproven();
  const folder = await tracer.resolve(from, read.folder);
  const top = await findRepository(tracer.disk, folder);
  const compared = top === tracer.root ? [] : read.compares.map((path): PathAccess => ({ path, shows: "contents" }));
  await tracer.check(folder, [...read.accesses, ...compared]);
  if (top === undefined) return;
  if (!isInside(top, tracer.root)) throw new Unproven();
  if (read.printsConfig) await tracer.show(join(top, ".git/config"));
  if (!(await isInert(tracer.disk, top))) throw new Unproven();
  for (const path of read.stored) await tracer.show(resolve(/^\.\.?\//.test(path) ? folder : top, path));

  const named = read.prints ? ["HEAD", ...read.revisions] : read.revisions;
  // Without its commits the proof fails, but the rules must still hear of the files that it may print.
  const commits = await commitsOf(tracer.disk, folder, named).catch(() => undefined);
  const parents = new Set<string>();
  for await (const file of paced(read.prints ? await printableFiles(tracer.disk, folder, read, commits ?? []) : [])) {
    // A committed .npmrc holds settings, and would otherwise make every diff of a JavaScript project ask.
    if (file !== ".npmrc") await tracer.show(join(top, file));
    parents.add(dirname(join(top, file)));
  }
  if (!commits) throw new Unproven();
  // git grep follows a link that has taken the place of a tracked folder.
  const searched = read.searches ? [...parents] : [];
  if ((await tracer.resolveAll(".", searched)).some((found, index) => found?.target !== searched[index]))
    throw new Unproven();
}

async function proveIn(
  tracer: PathTracer,
  folder: string,
  { words: [program, ...words], reads }: ShellStep,
  inspect: string[],
): Promise<void> {
  const reader = PROGRAMS.get(program?.value ?? "");
  const preset = presetFor(program?.value ?? "", inspect);
  if (program?.kind !== "fixed" || !(reader || preset || /^(cd|git)$/.test(program.value))) throw new Unproven();
  await tracer.check(folder, touching(await expandAll(tracer, folder, reads), "content"));
  if (program.value === "cd") return proveCd(tracer, folder, words);
  const args = await expandAll(tracer, folder, words);
  if (preset) return provePreset(tracer, folder, preset, args, inspect);
  if (!reader) return proveGit(tracer, folder, args);
  const accesses = reader(args);
  if (!accesses) throw new Unproven();
  await tracer.check(folder, accesses);
}

/** Throws unless a step provably does nothing but look by a preset or show workspace files, which it notes in `tracer.seen`. */
export async function proveReadOnly(tracer: PathTracer, step: ShellStep, inspect: string[]): Promise<void> {
  // Also a step that fails for another reason is followed first, for the sake of what it shows.
  for (const folder of step.folders) await proveIn(tracer, folder, step, inspect);
  const harmless = step.assignments.every((assignment) => HARMLESS_ASSIGNMENT.test(assignment));
  if (step.opaque || step.writes.length > 0 || !harmless) throw new Unproven();
}
