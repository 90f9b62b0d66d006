import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "./http.ts";
import { has } from "./programs.ts";

export const hasRedis = await has("redis-server");

/** A real Redis of its own, which keeps every write across `stop` and `start`. `flags` override its settings. */
export async function startRedis(flags: string[] = []) {
  const port = await freePort();
  const folder = mkdtempSync(join(tmpdir(), "threadhand-redis-"));
  const settings = ["--bind", "127.0.0.1", "--port", String(port), "--dir", folder, "--save", ""];
  const persistence = ["--appendonly", "yes", "--appendfsync", "always"];
  let server: ChildProcess | undefined;
  const kill = () => void server?.kill("SIGKILL");
  process.on("exit", kill);

  const start = () =>
    new Promise<void>((resolve, reject) => {
      let output = "";
      server = spawn("redis-server", [...settings, ...persistence, ...flags], { stdio: ["ignore", "pipe", "inherit"] });
      server.on("error", reject).on("exit", () => reject(new Error(`redis-server ended:\n${output}`)));
      server.stdout?.on("data", (chunk) => {
        output += chunk;
        if (output.includes("Ready to accept connections")) resolve();
      });
    });

  async function stop() {
    if (!server || server.exitCode !== null || server.signalCode !== null) return;
    kill();
    await once(server, "exit");
  }

  await start();
  return {
    url: `redis://127.0.0.1:${port}`,
    port,
    start,
    /** Kills it, as a crash would. */
    stop,
    /** Its connections stay open, and nothing answers on them. */
    freeze: () => void server?.kill("SIGSTOP"),
    thaw: () => void server?.kill("SIGCONT"),
    async close() {
      await stop();
      process.off("exit", kill);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
