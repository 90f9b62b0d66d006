import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { packagePath } from "../../src/base/paths.ts";
import { atMost, type Row } from "../table.ts";

/** Installs `npm pack`'s tarball into an empty project, from the registry that npm is set to use. */
export async function size(): Promise<Row[]> {
  const cwd = mkdtempSync(join(tmpdir(), "threadhand-bench-"));
  const run = (program: string, ...args: string[]) => execFileSync(program, args, { cwd, encoding: "utf8" }).trim();
  try {
    writeFileSync(join(cwd, "package.json"), '{ "private": true }');
    const tarball = run("npm", "pack", "--silent", packagePath(".")).split("\n").at(-1);
    run("npm", "install", "--no-audit", "--no-fund", "--loglevel=error", `./${tarball}`);
    const ours = Number.parseInt(run("du", "-sm", "node_modules"), 10);
    return [{ measure: "Installed size, from the tarball", unit: "MB", ours, target: atMost(120) }];
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
