import { spawn } from "node:child_process";
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";

/** Stands in for a container's runtime: it runs on this machine, with `disk` mounted at `path`, and isolates nothing else. */
export function farArgv(disk: string, path: string): string[] {
  mkdirSync(disk, { recursive: true });
  return ["bwrap", "--dev-bind", "/", "/", "--tmpfs", dirname(path), "--bind", disk, path, "--chdir", "/", "--"];
}

export function spawnFar(disk: string, path: string, argv: string[], env: Record<string, string>) {
  const [program, ...args] = [...farArgv(disk, path), ...argv];
  const child = spawn(program, args, { env: { PATH: "/usr/bin:/bin", ...env } });
  child.stdin.on("error", () => {});
  return child;
}
