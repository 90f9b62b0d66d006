import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pause } from "../../src/base/async.ts";
import { redisInfo } from "../../src/store/redis.ts";
import { startDiscord } from "../../test/support/discord/server.ts";
import { startModel } from "../../test/support/model.ts";
import type { Shown } from "../../test/support/platform.ts";
import { startRedis } from "../../test/support/redis.ts";
import { percentile, repeat, scaled } from "../measure.ts";
import { built, type Usage } from "../rig.ts";
import { atMost, type Row } from "../table.ts";

const TIMEOUT_MS = 60_000;
const FAULTS = Math.ceil(scaled(5));
const RUNS = scaled(100);
const AT_ONCE = 10;
const ANSWER = { text: "Ten chars.".repeat(100), paceMs: 50 };

type Cluster = Awaited<ReturnType<typeof openCluster>>;

/** Gives the milliseconds until `check` holds. */
async function timeUntil(check: () => unknown, everyMs = 1): Promise<number> {
  const began = performance.now();
  while (!check()) {
    if (performance.now() - began > TIMEOUT_MS) throw new Error(`Still waiting for ${check}`);
    await pause(everyMs);
  }
  return performance.now() - began;
}

async function openCluster() {
  const folder = mkdtempSync(join(tmpdir(), "threadhand-bench-"));
  const [redis, chat, model] = await Promise.all([startRedis(), startDiscord(), startModel()]);
  const config = {
    redis: redis.url,
    http: { port: 0 },
    discord: chat.config,
    models: { main: model.config },
    defaults: { workspace: "./work", approvers: [chat.users.ana] },
    limits: { runsPerPersonPerMinute: 1_000_000 },
  };
  mkdirSync(join(folder, "work"));
  writeFileSync(join(folder, "threadhand.yaml"), JSON.stringify(config));
  const children: ChildProcess[] = [];
  let asked = 0;
  return {
    redis,
    chat,
    model,
    async add(role: "gateway" | "worker") {
      const child = fork(built("cli/main.js"), [role], {
        cwd: folder,
        env: { PATH: process.env.PATH, HOME: folder },
        execArgv: [`--import=${new URL("../probe.js", import.meta.url)}`],
        stdio: ["ignore", "ignore", "pipe", "ipc"],
      });
      children.push(child);
      let started = false;
      child.stderr?.on("data", (text) => {
        started ||= text.includes('"started"');
      });
      await timeUntil(() => started, 20);
      return child;
    },
    mention: () => chat.say(`Task ${++asked}`, { channel: asked % chat.channels.length }),
    async reply(root: Shown, wanted: string) {
      const find = () =>
        chat.messages.find(
          ({ thread, text, controls }) => thread === root.id && (text.includes(wanted) || controls.includes(wanted)),
        );
      await timeUntil(find, 20);
      return find() as Shown;
    },
    async close() {
      for (const child of children) child.kill("SIGKILL");
      await Promise.all([redis.close(), chat.close(), model.close()]);
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}

async function stops({ add, chat, model, mention, reply }: Cluster): Promise<Row[]> {
  await Promise.all([add("gateway"), add("worker"), add("worker"), add("worker")]);
  model.script(() => ({ text: "Going on", end: "hang" }));
  const times = await repeat(scaled(40), async () => {
    const root = mention();
    await reply(root, "Going on");
    chat.react(root, "🛑");
    return timeUntil(() => model.requests.at(-1)?.aborted);
  });
  const measure = "Cluster: stop to model abort, p95";
  return [{ measure, unit: "ms", ours: percentile(times, 0.95), target: atMost(250) }];
}

async function takeovers({ add, model, mention }: Cluster): Promise<Row[]> {
  let [, worker] = await Promise.all([add("gateway"), add("worker")]);
  const times = await repeat(FAULTS, async () => {
    const before = model.requests.length;
    model.script(() => (model.requests.length === before + 1 ? { text: "Going on", end: "hang" } : "Done."));
    mention();
    await timeUntil(() => model.requests.length > before);
    const next = await add("worker");
    worker.kill("SIGKILL");
    worker = next;
    const ms = await timeUntil(() => model.requests.length > before + 1);
    await pause(500);
    return ms;
  });
  const measure = "Cluster: worker killed to run taken over, worst";
  return [{ measure, unit: "s", ours: Math.max(...times) / 1000, target: atMost(10) }];
}

async function failovers({ add, chat }: Cluster): Promise<Row[]> {
  let active = await add("gateway");
  const rows: Row[] = [];
  for (const signal of ["SIGKILL", "SIGTERM"] as const) {
    const times = await repeat(FAULTS, async () => {
      const [standby, before] = [await add("gateway"), chat.connections];
      active.kill(signal);
      active = standby;
      return timeUntil(() => chat.connections > before);
    });
    const measure = `Cluster: gateway's ${signal} to standby connected, worst`;
    rows.push({ measure, unit: "s", ours: Math.max(...times) / 1000 });
  }
  return rows;
}

async function costs({ add, redis, chat, model, mention, reply }: Cluster): Promise<Row[]> {
  const [gateway, worker] = await Promise.all([add("gateway"), add("worker")]);
  const cpuOf = async (child: ChildProcess) => {
    child.send("read");
    return ((await once(child, "message"))[0] as Usage).cpuMs;
  };
  async function totals(): Promise<[string, string, number][]> {
    const info = await redisInfo(redis.url);
    const sum = (...fields: string[]) => fields.reduce((total, field) => total + Number(info.get(field)), 0);
    return [
      ["gateway CPU", "ms", await cpuOf(gateway)],
      ["worker CPU", "ms", await cpuOf(worker)],
      ["Redis CPU", "ms", sum("used_cpu_sys", "used_cpu_user") * 1000],
      ["Redis commands", "", sum("total_commands_processed")],
      ["Redis traffic", "KB", sum("total_net_input_bytes", "total_net_output_bytes") / 1024],
      ["Redis memory kept", "KB", sum("used_memory") / 1024],
      ["platform calls", "", chat.calls.length],
    ];
  }
  async function perRun(kind: string, run: () => Promise<unknown>): Promise<Row[]> {
    const batch = (runs: number) => repeat(runs, run, AT_ONCE).then(() => pause(1000));
    await batch(2 * AT_ONCE);
    const before = await totals();
    await batch(RUNS);
    return (await totals()).map(([what, unit, total], index) => ({
      measure: `Cluster, per run ${kind}: ${what}`,
      unit,
      ours: (total - before[index][2]) / RUNS,
    }));
  }

  model.script(() => ANSWER);
  const plain = await perRun("with one answer", () => reply(mention(), model.config.model));
  const write = () => ({ name: "write_file", args: { path: `${model.requests.length}.txt`, content: "x" } });
  model.script(({ results }) => (results.length ? ANSWER : { calls: [write()] }));
  const approved = await perRun("with an approval", async () => {
    const root = mention();
    await chat.click(await reply(root, "Approve"), "Approve", "ana");
    await reply(root, model.config.model);
  });
  return [...plain, ...approved];
}

export async function cluster(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const trial of [stops, takeovers, failovers, costs]) {
    const world = await openCluster();
    rows.push(...(await trial(world).finally(world.close)));
  }
  return rows;
}
