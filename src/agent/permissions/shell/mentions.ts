import { realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { isInside } from "../../../base/paths.ts";
import { fileCaution, writeCaution } from "../../../workspace/cautions.ts";
import type { Step } from "./parse.ts";
import { paced, type Reach } from "./reach.ts";
import { findRepository } from "./repository.ts";
import type { Word } from "./words.ts";

const MAKES_FILES = /^(touch|mkdir|cp|mv|ln|tee|install|dd|rsync|curl|wget|truncate)$/;
const ONLY_PRINTS = /^(echo|printf)$/;
const PRINTS_GIT_CONFIG = /^(config|remote|ls-remote|var)$/;
const MOST_PATHS = 1000;

/** The paths that a word may name: itself, what it expands to, or the value in `--file=x`, `-fx` or `@x`. */
async function pathsIn(reach: Reach, folder: string, word: Word): Promise<string[]> {
  const expanded = word.kind === "glob" ? await reach.expand(folder, word).catch(() => []) : [];
  const value = word.value.replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, homedir()).replace(/^\$(PWD|\{PWD\})\//, "");
  const [, before, choices, after] = /^([^{]*)\{([^{}]*)\}(.*)$/s.exec(value) ?? [];
  const braced = choices?.split(",").map((choice) => `${before}${choice}${after}`) ?? [];
  const attached = value.replace(/^(-[a-zA-Z](?=[./])|[\w-]*=)?@?/, "");
  return [...new Set([value, attached, ...braced, ...expanded.map((arg) => arg.value)])].filter(Boolean);
}

/** Notes in `reach.seen` what unproven steps visibly touch. This narrows allow rules, and is no proof of anything. */
export async function mentionNoter(reach: Reach): Promise<(steps: Step[]) => Promise<void>> {
  const hidden = await Promise.all(reach.workspace.hidden.map((path) => realpath(path).catch(() => path)));
  let left = MOST_PATHS;
  const readCaution = (path: string) => fileCaution(reach.root, path);

  async function cautionOf(folder: string, path: string, creates: boolean, judge: typeof readCaution) {
    const written = resolve(reach.root, folder, path);
    // Past the bound, only the spelling is judged.
    if (--left < 0) {
      reach.seen.files.push(relative(reach.root, written));
      return writeCaution(path);
    }
    const real = await realpath(written).catch(() => undefined);
    const planned = real ?? join(await realpath(dirname(written)).catch(() => dirname(written)), basename(written));
    const target = await reach.workspace.resolve(written).then(
      ({ absolute }) => absolute,
      () => planned,
    );
    const inside = isInside(target, reach.root);
    const stats = inside ? await stat(target).catch(() => undefined) : undefined;
    // The slash lets a rule on all that is in a folder catch the folder itself.
    if (stats) reach.seen.files.push(relative(reach.root, target) + (stats.isDirectory() ? "/" : ""));
    if (inside ? reach.isHidden(target) : hidden.some((secret) => isInside(target, secret))) {
      return `${path} belongs to the bot itself.`;
    }
    // A word such as `process.env` is seldom a file, unless it exists or is about to.
    if (!real && !creates && !/(^|\/)\.(env|ssh|git\/)|\/environ$/.test(path)) return undefined;
    return judge(relative(reach.root, written)) ?? judge(relative(reach.root, target));
  }

  /** These git commands print a remote's address without naming the file that holds it. */
  async function gitConfigCaution(folder: string, words: Word[]) {
    const values = words.map(({ value }) => value);
    if (!values.some((value) => basename(value) === "git") || !values.some((value) => PRINTS_GIT_CONFIG.test(value)))
      return undefined;
    const from = resolve(reach.root, folder, ...values.filter((_, at) => values[at - 1] === "-C"));
    const top = await findRepository(from).catch(() => undefined);
    return top && readCaution(relative(reach.root, join(top, ".git/config")));
  }

  async function note({ words, reads, writes, folders }: Step) {
    const [program, ...args] = words;
    const makesFiles = words.some(({ value }) => MAKES_FILES.test(basename(value)));
    const named = [
      ...writes.map((word) => ({ word, creates: true, judge: writeCaution })),
      ...reads.map((word) => ({ word, creates: false, judge: readCaution })),
      ...(ONLY_PRINTS.test(program?.value ?? "") ? [] : args).map((word) => ({
        word,
        creates: makesFiles,
        judge: writeCaution,
      })),
    ];
    for (const folder of folders) {
      reach.seen.caution ??= await gitConfigCaution(folder, words);
      for await (const { word, creates, judge } of paced(named)) {
        for await (const path of paced(await pathsIn(reach, folder, word))) {
          const caution = path.length > 4096 ? undefined : await cautionOf(folder, path, creates, judge);
          reach.seen.caution ??= caution;
        }
      }
    }
  }

  return async (steps) => {
    for (const step of steps) await note(step);
  };
}
