import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { packagePath } from "../../src/base/paths.ts";

/** The built command. DIST names another build folder beside dist/. */
export const MAIN = packagePath(`${process.env.DIST ?? "dist"}/cli/main.js`);
const TSX = pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href;

type Env = Record<string, string>;

/** Runs Node in a folder, with none of this machine's keys in its environment. Its stdin stays open and silent. */
function node(folder: string, args: string[], env: Env = {}) {
  const child = spawn(process.execPath, args, {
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

export async function finished(running: ReturnType<typeof node>) {
  const code = await running.exited;
  return { code, stdout: running.stdout, stderr: running.stderr };
}

/** Starts the built `threadhand`. */
export const launch = (folder: string, args: string[], env?: Env) => node(folder, [MAIN, ...args], env);

/** Runs the built `threadhand` to its end. */
export const threadhand = (folder: string, args: string[], env?: Env) => finished(launch(folder, args, env));

/** Runs a TypeScript file to its end. */
export const runScript = (folder: string, file: string, env?: Env) =>
  finished(node(folder, ["--import", TSX, file], env));
