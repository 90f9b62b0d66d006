import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { PassThrough, pipeline } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { LONGEST_TIMER_MS, Wakeup } from "../../../base/async.ts";
import { messageOf } from "../../../base/errors.ts";
import type { RunOptions, RunResult } from "../../workspace.ts";
import { baseEnvironment } from "./environment.ts";
import { ownerMark } from "./orphans.ts";
import { findTree, signalProcess, TREE_VARIABLE } from "./tree.ts";

/** How long a process gets to clean up after SIGTERM. */
const GRACE_MS = 500;
/** How long the pipes may stay open after the exit, held by a child in the background. */
const DRAIN_MS = 200;

export const bashArgv = (command: string): string[] => ["bash", "--norc", "--noprofile", "-c", "--", command];

/** Runs a program on the bot's own machine, to its end. Rejects only if it cannot be started. */
export async function runProcess(
  [program = "", ...args]: string[],
  cwd: string,
  options: RunOptions,
): Promise<RunResult> {
  const { env, timeoutMs, maxBytes, signal, capture, dialog } = options;
  if (signal.aborted) return { exitCode: null, output: "", ended: "stopped" };
  const mark = `${options.owner ? ownerMark(options.owner) : ""}${randomUUID()}`;
  const how = { cwd, env: { ...baseEnvironment(), ...env, [TREE_VARIABLE]: mark }, detached: true };
  const child = dialog
    ? spawn(program, args, how)
    : spawn(program, args, { ...how, stdio: ["ignore", "pipe", "pipe"] });
  const leader = child.pid;
  if (leader === undefined) {
    const [error] = await once(child, "error");
    throw new Error(`Could not start ${program}. Check that it exists and is executable (${messageOf(error)}).`);
  }

  // A program that closes its input or dies is noticed by its output.
  if (dialog && child.stdin) pipeline(dialog.input, child.stdin, () => {});
  const pipes = [child.stdout, child.stderr];
  const resume = () => {
    for (const pipe of pipes) pipe.resume();
  };
  const [over, exited, closed] = [new Wakeup(), new Wakeup(), new Wakeup()];
  let ended: RunResult["ended"] | undefined;
  const end = (why: RunResult["ended"]) => {
    ended ??= why;
    // What is left in the pipes must be read before they are closed, however slow the disk is.
    resume();
    over.notify();
  };
  child.once("exit", () => end("exit")).once("exit", exited.notify);
  child.once("close", closed.notify);

  const pieces = new PassThrough({ encoding: "utf8" }).on("drain", resume);
  const output = capture(pieces);
  output.catch(() => end("stopped"));
  let bytesLeft = maxBytes;
  for (const pipe of pipes) {
    const decoder = new StringDecoder("utf8");
    pipe.on("data", (chunk: Buffer) => {
      const text = decoder.write(chunk.subarray(0, Math.max(0, bytesLeft))).replaceAll("\0", "\ufffd");
      if (dialog && pipe === child.stderr) dialog.onError(text);
      else if (text && pieces.writable && !pieces.write(text) && !ended) pipe.pause();
      bytesLeft -= chunk.length;
      if (bytesLeft < 0) end("overflow");
    });
  }

  const stop = () => end("stopped");
  signal.addEventListener("abort", stop);
  await over.wait(Math.min(timeoutMs, LONGEST_TIMER_MS));
  signal.removeEventListener("abort", stop);
  ended ??= "timeout";
  resume();

  if (ended !== "exit") await endTree(leader, mark, exited);
  await closed.wait(DRAIN_MS);
  // After a stall the timer can fire before the last output is read.
  await new Promise(setImmediate);
  if (ended === "exit") signalProcess(-leader, "SIGKILL");
  for (const pipe of pipes) pipe.destroy();
  pieces.end();
  if (bytesLeft < 0 && ended === "exit") ended = "overflow";
  return { exitCode: ended === "exit" ? child.exitCode : null, output: await output, ended };
}

async function endTree(leader: number, mark: string, exited: Wakeup): Promise<void> {
  // The group is frozen during the search. A parent that died would hide its children, and a script must not go on.
  signalProcess(-leader, "SIGSTOP");
  const tree = [-leader, ...(await findTree(leader, mark))];
  for (const id of tree) signalProcess(id, "SIGTERM");
  signalProcess(-leader, "SIGCONT");
  await exited.wait(GRACE_MS);
  for (const id of tree) signalProcess(id, "SIGKILL");
  for (const id of await findTree(leader, mark)) signalProcess(id, "SIGKILL");
}
