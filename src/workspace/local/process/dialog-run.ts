import { mkdir, realpath } from "node:fs/promises";
import { isInside } from "../../../base/paths.ts";
import type { Worktree } from "../../disk.ts";
import type { Dialog, RunOptions, RunResult } from "../../workspace.ts";
import { bubblewrap } from "./sandbox.ts";
import { runReaching } from "./through-proxy.ts";

interface Place {
  cwd: string;
  worktree?: Worktree;
  hidden: string[];
  network: boolean;
}

/** Runs a program that is talked to in the sandbox, with its own files, home and hosts. */
export async function runDialogInSandbox(
  argv: string[],
  { cwd, worktree, hidden, network }: Place,
  { files, home, hosts }: Dialog,
  options: RunOptions,
): Promise<RunResult> {
  await mkdir(home, { recursive: true, mode: 0o700 });
  for (const path of [...files, home]) {
    const real = await realpath(path).catch(() => path);
    if (isInside(cwd, real)) throw new Error(`${path} holds the workspace, so the sandbox cannot show it. Name less.`);
  }
  const confined = (argv: string[], more: string[] = []) =>
    bubblewrap(argv, cwd, network, hidden, { worktree, guest: { paths: [...files, ...more], home } });
  return runReaching(argv, { cwd, network, hosts, confined }, options);
}
