import { realpath } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { readCaution, writeCaution } from "../paths.ts";
import type { Step } from "./parse.ts";
import { isWithin, type Reach } from "./reach.ts";
import type { Word } from "./words.ts";

const MAKES_FILES = /^(touch|mkdir|cp|mv|ln|tee|install|dd|rsync|curl|wget|truncate)$/;
const ONLY_PRINTS = /^(echo|printf)$/;
const MOST_PATHS = 500;

/** What an unproven step visibly touches. This is a courtesy to allow rules, and no proof of anything. */
export interface Mentions {
  caution?: string;
  files: string[];
}

/** The paths that a word may name: itself, what it expands to, or the value in `--file=x`, `-fx` or `@x`. */
async function pathsIn(reach: Reach, folder: string, word: Word): Promise<string[]> {
  const expanded = word.kind === "glob" ? await reach.expand(folder, word).catch(() => []) : [];
  const value = word.value.replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, homedir()).replace(/^\$(PWD|\{PWD\})\//, "");
  const [, before, choices, after] = /^([^{]*)\{([^{}]*)\}(.*)$/s.exec(value) ?? [];
  const braced = choices?.split(",").map((choice) => `${before}${choice}${after}`) ?? [];
  const attached = value.replace(/^(-[a-zA-Z](?=[./])|[\w-]*=)?@?/, "");
  return [...new Set([value, attached, ...braced, ...expanded.map((arg) => arg.value)])].filter(Boolean);
}

export async function mentionsOf(reach: Reach, steps: Step[]): Promise<Mentions> {
  const hidden = await Promise.all(reach.workspace.hidden.map((path) => realpath(path).catch(() => path)));
  const files: string[] = [];
  let left = MOST_PATHS;

  async function cautionOf(folder: string, path: string, creates: boolean, only: "reads" | undefined) {
    const written = resolve(reach.root, folder, path);
    const real = await realpath(written).catch(() => undefined);
    const planned = real ?? join(await realpath(dirname(written)).catch(() => dirname(written)), basename(written));
    const target = await reach.workspace.resolve(written).then(
      ({ absolute }) => absolute,
      () => planned,
    );
    const inside = isWithin(target, reach.root);
    if (inside && real) files.push(relative(reach.root, target));
    if (inside ? reach.isHidden(target) : hidden.some((secret) => isWithin(target, secret))) {
      return `${path} belongs to the bot itself.`;
    }
    // A word such as `process.env` is seldom a file, unless it exists or is about to.
    if (!real && !creates && !/(^|\/)\.(env|ssh|git\/)/.test(path)) return undefined;
    const judge = only ? readCaution : writeCaution;
    return judge(relative(reach.root, written)) ?? judge(relative(reach.root, target));
  }

  for (const { words, reads, writes, folders } of steps) {
    const [program, ...args] = words;
    const makesFiles = words.some(({ value }) => MAKES_FILES.test(basename(value)));
    for (const folder of folders) {
      for (const word of [...writes, ...reads, ...(ONLY_PRINTS.test(program?.value ?? "") ? [] : args)]) {
        for (const path of await pathsIn(reach, folder, word)) {
          if (path.length > 4096) continue;
          // Past the bound, only the spelling is judged.
          const caution =
            --left < 0
              ? writeCaution(path)
              : await cautionOf(
                  folder,
                  path,
                  makesFiles || writes.includes(word),
                  reads.includes(word) ? "reads" : undefined,
                );
          if (caution) return { caution, files };
        }
      }
    }
  }
  return { files };
}
