import { spawn } from "node:child_process";
import { once } from "node:events";
import { packagePath } from "../../src/base/paths.ts";

/** The built command. DIST names another build folder beside dist/. */
const MAIN = packagePath(`${process.env.DIST ?? "dist"}/cli/main.js`);

/** Runs the built `threadhand` in a folder, with none of this machine's keys in its environment. */
export function launch(folder: string, args: string[], env: Record<string, string> = {}) {
  const child = spawn(process.execPath, [MAIN, ...args], {
    cwd: folder,
    env: { PATH: process.env.PATH, HOME: folder, LANG: "C.UTF-8", ...env },
  });
  const running = {
    child,
    stdout: "",
    stderr: "",
    /** The exit code, or null after a signal. */
    exited: once(child, "close").then(([code]) => code as number | null),
    kill(signal: NodeJS.Signals = "SIGKILL") {
      child.kill(signal);
      return running.exited;
    },
  };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      running[stream] += text;
    });
  }
  return running;
}
