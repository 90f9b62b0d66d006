import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { StringDecoder } from "node:string_decoder";
import { Bell } from "../../../base/async.ts";
import { messageOf } from "../../../base/errors.ts";
import { baseEnvironment, proxyEnvironment } from "./environment.ts";
import type { Sandbox } from "./sandbox.ts";
import { findTree, signalProcess, TREE_VARIABLE } from "./tree.ts";

export interface Ran {
  exitCode: number | null;
  /** Standard output and standard error, in the order they came. */
  output: string;
  ended: "exit" | "timeout" | "stopped" | "overflow";
}

interface Job {
  argv: string[];
  cwd: string;
  env?: Record<string, string>;
  timeoutMs: number;
  maxBytes: number;
  signal: AbortSignal;
  sandbox: Sandbox;
}

/** How long a process gets to clean up after SIGTERM. */
const GRACE_MS = 500;
/** How long the pipes may stay open after the exit, held by a child in the background. */
const DRAIN_MS = 200;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const bashArgv = (command: string): string[] => ["bash", "--norc", "--noprofile", "-c", "--", command];

/** Runs a program to its end. Rejects only if it cannot be started. */
export async function runProcess({ argv, cwd, env, timeoutMs, maxBytes, signal, sandbox }: Job): Promise<Ran> {
  const [program = "", ...args] = await sandbox.wrap(argv, cwd);
  if (signal.aborted) return { exitCode: null, output: "", ended: "stopped" };
  const mark = randomUUID();
  const child = spawn(program, args, {
    cwd,
    env: { ...baseEnvironment(), ...(sandbox.network && proxyEnvironment()), ...env, [TREE_VARIABLE]: mark },
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const leader = child.pid;
  if (leader === undefined) {
    const [error] = await once(child, "error");
    throw new Error(`Could not start ${program}. Check that it exists and is executable (${messageOf(error)}).`);
  }

  const [over, exited, closed] = [new Bell(), new Bell(), new Bell()];
  let ended: Ran["ended"] | undefined;
  const end = (why: Ran["ended"]) => {
    ended ??= why;
    over.ring();
  };
  child.once("exit", () => end("exit")).once("exit", exited.ring);
  child.once("close", closed.ring);

  let [output, room] = ["", maxBytes];
  for (const pipe of [child.stdout, child.stderr]) {
    const decoder = new StringDecoder("utf8");
    pipe.on("data", (chunk: Buffer) => {
      output += decoder.write(chunk.subarray(0, Math.max(0, room))).replaceAll("\0", "\ufffd");
      room -= chunk.length;
      if (room < 0) end("overflow");
    });
  }

  const stop = () => end("stopped");
  signal.addEventListener("abort", stop);
  await over.wait(Math.min(timeoutMs, LONGEST_TIMER_MS));
  signal.removeEventListener("abort", stop);
  ended ??= "timeout";

  if (ended !== "exit") await endTree(leader, mark, exited);
  await closed.wait(DRAIN_MS);
  // After a stall the timer can fire before the last output is read.
  await new Promise(setImmediate);
  if (ended === "exit") signalProcess(-leader, "SIGKILL");
  child.stdout.destroy();
  child.stderr.destroy();
  if (room < 0 && ended === "exit") ended = "overflow";
  return { exitCode: ended === "exit" ? child.exitCode : null, output, ended };
}

async function endTree(leader: number, mark: string, exited: Bell): Promise<void> {
  // Freeze the group while looking: a parent's death would cut the trail, and its script must not go on meanwhile.
  signalProcess(-leader, "SIGSTOP");
  const tree = [-leader, ...(await findTree(leader, mark))];
  for (const id of tree) signalProcess(id, "SIGTERM");
  signalProcess(-leader, "SIGCONT");
  await exited.wait(GRACE_MS);
  for (const id of tree) signalProcess(id, "SIGKILL");
  for (const id of await findTree(leader, mark)) signalProcess(id, "SIGKILL");
}
