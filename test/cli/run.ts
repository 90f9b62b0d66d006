import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { packagePath } from "../../src/base/paths.ts";

const TSX = pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href;

/** Runs Node with TypeScript, and with none of this machine's variables. Its stdin stays open and silent. */
export const spawnNode = (cwd: string, args: string[], env = {}) =>
  spawn(process.execPath, ["--import", TSX, ...args], { cwd, env: { PATH: process.env.PATH, ...env } });

export async function finished(child: ReturnType<typeof spawnNode>) {
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { code, stdout, stderr };
}

export const MAIN = packagePath("src/cli/main.ts");

export const threadhand = (cwd: string, args: string[], env = {}) => finished(spawnNode(cwd, [MAIN, ...args], env));
