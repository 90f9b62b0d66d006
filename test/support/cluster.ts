import { once } from "node:events";
import { onTestFailed, onTestFinished } from "vitest";
import { Lease } from "../../src/scheduler/redis/lease.ts";
import type { launch } from "./process.ts";
import { startRedis } from "./redis.ts";
import { story } from "./story.ts";
import { until } from "./thread.ts";

/** The lines of a process's log. */
export const linesOf = ({ stderr }: Pick<ReturnType<typeof launch>, "stderr">) =>
  stderr
    .split("\n")
    .slice(0, -1)
    .filter((line) => line.startsWith("{"))
    .map((line) => JSON.parse(line));

export async function readiness(url: string, query = "") {
  const response = await fetch(`${url}/readyz${query}`);
  return { code: response.status, ...((await response.json()) as { status: string; gateway?: string }) };
}

/** Each series at /metrics, by its name and labels without the prefix. */
export async function scrape(url: string): Promise<Record<string, number>> {
  const text = await (await fetch(`${url}/metrics`)).text();
  return Object.fromEntries(
    Array.from(text.matchAll(/^threadhand_(.*) (\S+)$/gm), ([, name, value]) => [name, +value]),
  );
}

/** A story on a Redis of its own, whose processes the test starts itself. */
export async function cluster(...[platform, options]: Parameters<typeof story>) {
  const redis = await startRedis();
  onTestFinished(redis.close);
  const world = await story(platform, { ...options, start: false });
  world.bot.configure({ redis: redis.url, http: { port: 0 } });
  onTestFailed(() => {
    const warnings = linesOf({ stderr: world.bot.log() }).filter(({ level }) => level >= 40);
    const brief = warnings.map(({ time, pid, msg, session, key, err, problem, reason }) => [
      time,
      pid,
      session ?? key,
      msg,
      err?.message ?? problem ?? reason,
    ]);
    console.error(
      brief
        .map((fields) => fields.join(" "))
        .sort()
        .join("\n"),
    );
  });

  /** Resolves once it has started, as the active gateway, a standby or a worker. */
  async function add(command: string, { flags = [] as string[], env = {} } = {}) {
    const running = world.bot.spawn([command, ...flags], env);
    const { port } = await until(
      () => linesOf(running).find(({ msg }) => msg === "started"),
      () => `${command} to start: ${running.stderr}`,
    );
    return Object.assign(running, {
      port,
      url: `http://127.0.0.1:${port}`,
      freeze: () => running.child.kill("SIGSTOP"),
      thaw: () => running.child.kill("SIGCONT"),
      logs: (text: string) =>
        until(
          () => running.stderr.includes(text),
          () => `"${text}" in: ${running.stderr}`,
        ),
    });
  }
  return { ...world, redis, add };
}

/** Call it when an outage begins. It resolves once every lease that was renewed before then has run out. */
export const leasesLapse = () => once(new Lease().signal, "abort");
