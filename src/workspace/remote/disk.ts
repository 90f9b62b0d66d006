import { type Disk, type DiskEntry, type FileKind, isValidPath, type Located } from "../disk.ts";
import { joined } from "./helper.ts";
import type { RemoteMachine } from "./machine.ts";

const KINDS: FileKind[] = ["file", "folder", "link", "other"];
/** As `find -printf %y` spells them. */
const LETTERS: Record<string, FileKind> = { f: "file", d: "folder", l: "link" };

const kindOf = (word: string | undefined) => KINDS.find((kind) => kind === word);

/** A name that is not UTF-8 arrives altered, and would then stand for another file. */
export const isExactPath = (path: string): boolean => path.startsWith("/") && !path.includes("\ufffd");

async function locate(machine: RemoteMachine, paths: string[], textBytes = -1): Promise<Located[]> {
  const fields = await machine.call(["locate", textBytes, ...paths.filter(isValidPath)]);
  return paths.map((path) => {
    const [target = "", unstable, kind, text = "-"] = isValidPath(path) ? fields.splice(0, 4) : [];
    if (!isExactPath(target)) return {};
    const decoded = text === "-" ? undefined : Buffer.from(text, "base64").toString("latin1");
    return { target, targetKind: kindOf(kind), unstable: Boolean(unstable), text: decoded };
  });
}

async function entries(machine: RemoteMachine, folders: string[], most: number) {
  const listings: (DiskEntry[] | undefined)[] = [];
  let listing: DiskEntry[] = [];
  for (const field of await machine.call(["entries", most, ...folders])) {
    if (!field.startsWith("/")) {
      listing.push({ name: field.slice(1), kind: LETTERS[field.charAt(0)] ?? "other" });
      continue;
    }
    listings.push(field === "/" ? listing : undefined);
    listing = [];
  }
  // A folder that failed halfway ends twice, and no listing can then be matched to its folder.
  return listings.length === folders.length ? listings : folders.map(() => undefined);
}

export const remoteDisk = (machine: RemoteMachine): Pick<Disk, "kinds" | "locate" | "entries" | "git"> => ({
  kinds: async (paths) => (await machine.call(["kinds", ...paths])).map(kindOf),
  locate: async (paths, textBytes) => (paths.length ? locate(machine, paths, textBytes) : []),
  entries: (folders, most) => entries(machine, folders, most),
  git(folder, args, env, text) {
    const [variables, input] = [Object.entries(env).map(([name, value]) => `${name}=${value}`), Buffer.from(text)];
    return joined(machine.stream(["git", folder, input.length, variables.length, ...variables, ...args], { input }));
  },
});
