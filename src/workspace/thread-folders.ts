import { readFile } from "node:fs/promises";
import { join, posix, relative } from "node:path";
import { z } from "zod";
import { SetupError } from "../base/errors.ts";
import { exclusively, type Limiter } from "../base/limiter.ts";
import { isInside, packagePath } from "../base/paths.ts";
import { oneLine, tail } from "../base/text.ts";
import type { WorkspaceOptions } from "./confined-workspace.ts";
import type { Worktree } from "./disk.ts";
import { readBytes, type Workspace } from "./workspace.ts";

const STEP_MS = 10 * 60_000;

/** Written beside a thread's folder once that is complete. There, no command of the thread's sandbox can change it. */
const Made = z.object({ worktree: z.object({ common: z.string(), own: z.string() }).optional() });

/** Fills a new worktree. A checkout can run a repository's filters, so this runs in the sandbox. */
const CHECK_OUT = '[ -e "$(git rev-parse --git-path index)" ] || git -c core.hooksPath=/dev/null reset --quiet --hard';
/** git would take the files that the sandbox masks for changed or deleted, and `git commit -a` would commit that. */
const SKIP_MASKED =
  'printf %s "$MASKED" | xargs -d "\\n" git --literal-pathspecs ls-files -z -- | git update-index -z --skip-worktree --stdin';
/** Prints something if removing the folder would lose work. Commits on a branch outlive it. */
const UNSAVED = {
  worktree: "git status --porcelain --untracked-files=normal && git rev-list -1 HEAD --not --branches --remotes --tags",
  folder: "find . ! -type d",
};

const branchOf = (session: string): string => `threadhand/${session}`;

/** What a thread's own folder adds to the channel's settings. */
export type OfThread = Pick<WorkspaceOptions, "hidden" | "prepare">;

interface ThreadFoldersDeps {
  /** The folder that a worktree is made from, if it is a repository. */
  source: string;
  /** The bot's own files, which may lie in it. */
  hidden: string[];
  sandboxed: boolean;
  /** The folder that holds every thread's, without a sandbox. */
  parent: Workspace;
  /** A thread's folder as it is, with the channel's sandbox. */
  open(root: string, options: OfThread): Workspace;
  limiter: Limiter;
}

async function run(workspace: Workspace, command: string, env?: Record<string, string>) {
  const capture = async (pieces: AsyncIterable<string>) => {
    let text = "";
    for await (const piece of pieces) text = tail(text + piece, 20_000);
    return text;
  };
  const limits = { timeoutMs: STEP_MS, maxBytes: 2 ** 26, signal: new AbortController().signal };
  const { exitCode, output } = await workspace.run(command, { ...limits, env, capture });
  return { ok: exitCode === 0, output };
}

const readScript = () => readFile(packagePath("src/workspace/thread-folders.sh"), "utf8");

/** Whether threads get a worktree of `source`, a folder on the machine of `workspace`. Throws if they can get nothing. */
export async function givesWorktrees(workspace: Workspace, source: string): Promise<boolean> {
  const { ok, output } = await run(workspace, await readScript(), { STEP: "check", SOURCE: source });
  if (!ok) throw failure(output);
  return /^repository$/m.test(output);
}

/** A git worktree, or else an empty folder, for each thread of a channel. */
export class ThreadFolders {
  constructor(private readonly deps: ThreadFoldersDeps) {}

  /** The thread's workspace, which is made on first use. */
  of(session: string): Workspace {
    let prepared: Promise<Worktree | undefined> | undefined;
    return this.#open(session, () => {
      prepared ??= this.#prepare(session).catch((error) => {
        prepared = undefined;
        throw error;
      });
      return prepared;
    });
  }

  /**
   * Removes a thread's folder, after the bot's own `saved` folders in it. Work that would be lost stays, and the result
   * then says where. With `discard`, only commits stay.
   */
  async remove(session: string, saved: string[], discard = false): Promise<string | undefined> {
    const { parent } = this.deps;
    const made = await this.#made(session);
    if (!made) return undefined;
    const { worktree } = made;
    const workspace = this.#open(session, async () => worktree);
    await workspace.remove(saved);
    const unsaved = !discard && (await run(workspace, UNSAVED[worktree ? "worktree" : "folder"]));
    if (unsaved && (!unsaved.ok || unsaved.output.trim())) {
      const what = worktree ? "work that is not committed" : "files";
      return `Its workspace holds ${what}, so that stays in ${workspace.root}${workspace.place ? ` on ${workspace.place}` : ""}.`;
    }
    const output = await this.#step("remove", session, worktree);
    await parent.remove(`${session}.json`);
    const kept = Array.from(output.matchAll(/^unpushed:(.+)$/gm), ([, branch]) => `the branch ${branch}`);
    return kept.length ? `Its commits are not pushed, so they stay on ${kept.join(" and ")}.` : undefined;
  }

  /** A repository may hold the bot's own files, and their copies in a worktree are out of reach too. */
  #open(session: string, prepare: OfThread["prepare"]): Workspace {
    const { parent, hidden, open } = this.deps;
    const root = join(parent.root, session);
    return open(root, { prepare, hidden: [...hidden, ...this.#hiddenInSource().map((path) => join(root, path))] });
  }

  #hiddenInSource(): string[] {
    const { source, hidden } = this.deps;
    return hidden.filter((path) => path !== source && isInside(path, source)).map((path) => relative(source, path));
  }

  async #made(session: string): Promise<z.infer<typeof Made> | undefined> {
    const { parent } = this.deps;
    const [record, folder] = [await parent.resolve(`${session}.json`), await parent.resolve(session)];
    if (record.kind !== "file" || folder.kind !== "folder") return undefined;
    return Made.parse(JSON.parse(String(await readBytes(parent, record.path))));
  }

  async #prepare(session: string): Promise<Worktree | undefined> {
    const make = async () => (await this.#made(session)) ?? this.#make(session);
    return ((await this.#made(session)) ?? (await exclusively(this.deps.limiter, `thread-folder:${session}`, make)))
      .worktree;
  }

  async #make(session: string): Promise<z.infer<typeof Made>> {
    const { parent, sandboxed } = this.deps;
    const masked = sandboxed ? this.#hiddenInSource() : [];
    await parent.remove(`${session}.json`);
    const [, common, own] = /^common:(.+)\nown:(.+)$/m.exec(await this.#step("make", session)) ?? [];
    const worktree = common && own ? { common, own } : undefined;
    if (worktree) {
      if (posix.dirname(worktree.own) !== `${worktree.common}/worktrees`) throw failure(`${own} is not its record.`);
      const { ok, output } = await run(
        this.#open(session, async () => worktree),
        masked.length ? `${CHECK_OUT} || exit; ${SKIP_MASKED}` : CHECK_OUT,
        { MASKED: masked.join("\n") },
      );
      if (!ok) throw failure(output);
    }
    await parent.write(`${session}.json`, Buffer.from(JSON.stringify({ worktree })));
    return { worktree };
  }

  /** One at a time for each repository, since git trips over a worktree that is half made. */
  async #step(step: "make" | "remove", session: string, worktree?: Worktree): Promise<string> {
    const { parent, source, limiter } = this.deps;
    const script = await readScript();
    const env = { STEP: step, SOURCE: source, ID: session, BRANCH: branchOf(session), OWN: worktree?.own ?? "" };
    const { ok, output } = await exclusively(limiter, `worktrees:${source}`, () => run(parent, script, env));
    if (!ok) throw failure(output);
    return output;
  }
}

const failure = (output: string) =>
  new SetupError(
    `A thread's own folder cannot be prepared: ${oneLine(output, 400)}`,
    "Mend that in the channel's workspace, or set `isolate: channel`.",
  );
