import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { packagePath } from "../../src/base/paths.ts";

export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), "threadhand-store-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Closes it when the test ends, before whatever was opened earlier. */
export function closing<T extends { close(): Promise<void> }>(resource: T): T {
  onTestFinished(() => resource.close());
  return resource;
}

export async function all<T>(items: AsyncIterable<T>) {
  const list: T[] = [];
  for await (const item of items) list.push(item);
  return list;
}

/** Runs a module in a process of its own, from the package's root. `lines` fills with what it prints. */
export function startProcess(code: string, { before = "" } = {}) {
  const node = [process.execPath, "--import", "tsx", "--input-type=module", "--eval", code];
  const child = spawn("sh", ["-c", `${before}\nexec "$@"`, "sh", ...node], {
    cwd: packagePath(""),
    stdio: ["ignore", "pipe", "inherit"],
  });
  const lines: string[] = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  const ended = once(child, "close");
  const kill = async () => {
    child.kill("SIGKILL");
    await ended;
  };
  onTestFinished(kill);
  return { child, lines, ended, kill };
}
