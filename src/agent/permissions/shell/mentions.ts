import { basename, dirname, join, relative, resolve } from "node:path";
import { isInside } from "../../../base/paths.ts";
import { fileCaution, writeCaution } from "../../../workspace/cautions.ts";
import type { Located } from "../../../workspace/disk.ts";
import type { ShellStep } from "./parse.ts";
import { type PathTracer, paced } from "./path-tracer.ts";
import { findRepository } from "./repository.ts";
import type { Word } from "./words.ts";

const MAKES_FILES = /^(touch|mkdir|cp|mv|ln|tee|install|dd|rsync|curl|wget|truncate)$/;
const ONLY_PRINTS = /^(echo|printf)$/;
const PRINTS_GIT_CONFIG = /^(config|remote|ls-remote|var)$/;
const MOST_PATHS = 1000;

interface Mention {
  path: string;
  /** The command may make this file, so it counts even if it does not exist yet. */
  creates: boolean;
  judge(path: string): string | undefined | Promise<string | undefined>;
}

const existing = (located: Located | undefined) => located?.targetKind && located.target;

/** The paths that a word may name: itself, what it expands to, or the value in `--file=x`, `-fx` or `@x`. */
async function pathsIn(tracer: PathTracer, folder: string, word: Word): Promise<string[]> {
  const expanded = word.kind === "glob" ? await tracer.expand(folder, word).catch(() => []) : [];
  const value = word.value
    .replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, () => tracer.disk.home)
    .replace(/^\$(PWD|\{PWD\})\//, "");
  const [, before, choices, after] = /^([^{]*)\{([^{}]*)\}(.*)$/s.exec(value) ?? [];
  const braced = choices?.split(",").map((choice) => `${before}${choice}${after}`) ?? [];
  const attached = value.replace(/^(-[a-zA-Z](?=[./])|[\w-]*=)?@?/, "");
  return [...new Set([value, attached, ...braced, ...expanded.map((arg) => arg.value)])].filter(Boolean);
}

/** Notes in `tracer.seen` what unproven steps visibly touch. It can only make a call ask; it proves nothing. */
export function mentionNoter(tracer: PathTracer): (steps: ShellStep[]) => Promise<void> {
  const { root, disk } = tracer;
  let left = MOST_PATHS;
  const readCaution = (path: string) => fileCaution(tracer.workspace, path);

  /** Where each mentioned path and its folder lead, as far as the bound allows. */
  async function locate(folder: string, mentions: Mention[]): Promise<Map<string, Located | undefined>> {
    const written = mentions.slice(0, Math.max(0, left)).map(({ path }) => resolve(root, folder, path));
    const paths = [...new Set([...written, ...written.map(dirname)])];
    const located = await disk.locate(paths);
    return new Map(paths.map((path, index) => [path, located[index]]));
  }

  async function cautionOf(
    folder: string,
    { path, creates, judge }: Mention,
    located: Map<string, Located | undefined>,
  ) {
    const written = resolve(root, folder, path);
    // Past the bound, only the spelling is judged.
    if (--left < 0) {
      tracer.seen.files.push(relative(root, written));
      return writeCaution(path);
    }
    const found = located.get(written);
    const planned = join(existing(located.get(dirname(written))) ?? dirname(written), basename(written));
    const target = (tracer.isReachable(found) ? found?.target : existing(found)) ?? planned;
    const inside = isInside(target, root);
    const kind = inside ? found?.targetKind : undefined;
    // The slash lets a rule on all that is in a folder catch the folder itself.
    if (kind) tracer.seen.files.push(relative(root, target) + (kind === "folder" ? "/" : ""));
    const hidden = (await tracer.hidden()).map((each, index) => existing(each) ?? disk.hidden[index] ?? "");
    if (inside ? disk.isHidden(target) : hidden.some((secret) => isInside(target, secret))) {
      return `${path} belongs to the bot itself.`;
    }
    // A word such as `process.env` is seldom a file, unless it exists or is about to.
    if (!existing(found) && !creates && !/(^|\/)\.(env|ssh|git\/)|\/environ$/.test(path)) return undefined;
    return (await judge(relative(root, written))) ?? judge(relative(root, target));
  }

  /** These git commands print a remote's address without naming the file that holds it. */
  async function gitConfigCaution(folder: string, words: Word[]) {
    const values = words.map(({ value }) => value);
    if (!values.some((value) => basename(value) === "git") || !values.some((value) => PRINTS_GIT_CONFIG.test(value)))
      return undefined;
    const from = resolve(root, folder, ...values.filter((_, at) => values[at - 1] === "-C"));
    const top = await findRepository(disk, from).catch(() => undefined);
    return top && readCaution(relative(root, join(top, ".git/config")));
  }

  async function note({ words, reads, writes, folders }: ShellStep) {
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
      tracer.seen.caution ??= await gitConfigCaution(folder, words);
      const mentions: Mention[] = [];
      for await (const { word, creates, judge } of paced(named)) {
        for (const path of await pathsIn(tracer, folder, word))
          if (path.length <= 4096) mentions.push({ path, creates, judge });
      }
      const located = await locate(folder, mentions);
      for await (const mention of paced(mentions)) {
        const caution = await cautionOf(folder, mention, located);
        tracer.seen.caution ??= caution;
      }
    }
  }

  return async (steps) => {
    for (const step of steps) await note(step);
  };
}
