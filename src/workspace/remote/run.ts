import { randomUUID } from "node:crypto";
import { LONGEST_TIMER_MS } from "../../base/async.ts";
import { UNATTENDED } from "../environment.ts";
import { ConnectionLost, type RunOptions, type RunResult } from "../workspace.ts";
import type { RemoteMachine } from "./machine.ts";

/** How long the other side gets to confirm that it has ended a command. */
const CONFIRM_MS = 8000;
/** The other side ends a command by itself this long after its time, in case the bot is gone. */
const SPARE_SECONDS = 30;

export async function runRemotely(
  machine: RemoteMachine,
  command: string,
  cwd: string,
  { env, timeoutMs, maxBytes, signal, capture, dialog }: RunOptions,
): Promise<RunResult> {
  const helper = await machine.take(signal).catch((error) => (signal.aborted ? undefined : Promise.reject(error)));
  if (!helper) return { exitCode: null, output: "", ended: "stopped" };
  let ended: RunResult["ended"] | undefined;
  let exitCode: number | null = null;
  const end = (why: RunResult["ended"]) => {
    if (ended) return;
    ended = why;
    helper.interrupt();
    timers.push(setTimeout(() => helper.close(), CONFIRM_MS));
  };
  const ms = Math.min(timeoutMs, LONGEST_TIMER_MS);
  const timers = [setTimeout(end, ms, "timeout")];
  const stop = () => end("stopped");
  signal.addEventListener("abort", stop);

  const variables = Object.entries({ ...UNATTENDED, ...env }).map(([name, value]) => `${name}=${value}`);
  const answer = helper.request([
    dialog ? "dialog" : "run",
    cwd,
    Math.ceil(ms / 1000) + SPARE_SECONDS,
    randomUUID(),
    command,
    ...variables,
  ]);
  async function sendInput() {
    for await (const line of dialog?.input ?? []) if (!ended) helper?.connection.write(Buffer.from(line));
  }
  async function* pieces() {
    try {
      // Asking for the first piece sends the request, which the input must follow.
      let next = answer.next();
      sendInput().catch(() => {});
      for (let bytesLeft = maxBytes; ; next = answer.next()) {
        const { done, value } = await next;
        if (done) {
          dialog?.onError(value.complaint);
          if (!ended) exitCode = value.status;
          ended ??= "exit";
          return;
        }
        const bytes = Buffer.from(value);
        if (bytesLeft > 0) yield bytes.subarray(0, bytesLeft).toString().replaceAll("\0", "\ufffd");
        bytesLeft -= bytes.length;
        if (bytesLeft < 0) end("overflow");
      }
    } catch (error) {
      if (!(error instanceof ConnectionLost)) throw error;
      ended = "lost";
    }
  }
  try {
    const output = await capture(pieces());
    return { exitCode, output, ended: ended ?? "stopped" };
  } finally {
    signal.removeEventListener("abort", stop);
    for (const timer of timers) clearTimeout(timer);
    // What the command left in the background may still write to this helper's output.
    machine.discard(helper);
  }
}
