import { execFile, spawn } from "node:child_process";
import { codeOf, messageOf } from "../../base/errors.ts";
import { oneLine, tail } from "../../base/text.ts";
import type { Connection } from "./backend.ts";

const COMPLAINT_CHARS = 2000;
const END_MS = 2000;

const describe = (program: string, error: unknown) =>
  codeOf(error) === "ENOENT" ? `${program} is not installed on the bot's machine.` : messageOf(error);

/** A connection through a program such as ssh. None of them passes its environment on to the other side. */
export function connectThrough([program = "", ...args]: string[]): Connection {
  // In a group of its own, it outlasts the Ctrl-C that begins a graceful stop.
  const child = spawn(program, args, { detached: true });
  let said = "";
  child.stderr.setEncoding("utf8").on("data", (text) => {
    said = tail(said + text, COMPLAINT_CHARS);
  });
  child.stdin.on("error", () => {});
  const closed = new Promise<string>((resolve) => {
    child.on("error", (error) => resolve(describe(program, error))).on("close", () => resolve(said));
  });
  return {
    output: child.stdout.setEncoding("utf8"),
    write: (bytes) => void child.stdin.write(bytes),
    complaint: () => closed,
    close() {
      // The end of its input is what tells the other side to end a command.
      child.stdin.end();
      child.stdout.destroy();
      const end = () => {
        child.kill("SIGKILL");
        child.stderr.destroy();
      };
      setTimeout(end, END_MS).unref();
    },
  };
}

/** Runs a backend's program to its end, and gives its output. Rejects with what it complained of. */
export const callProgram = ([program = "", ...args]: string[], timeoutMs: number, input = ""): Promise<string> =>
  new Promise((resolve, reject) => {
    const child = execFile(program, args, { timeout: timeoutMs }, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      const late = error.killed ? `${program} did not finish in ${timeoutMs / 1000} s.` : "";
      reject(new Error(late || oneLine(tail(stderr, 600), 600) || describe(program, error)));
    });
    child.stdin?.on("error", () => {}).end(input);
  });
