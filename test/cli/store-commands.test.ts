import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { run as backup } from "../../src/cli/backup.ts";
import { run as migrate } from "../../src/cli/migrate.ts";
import { localScheduler } from "../../src/scheduler/local.ts";
import { redisScheduler } from "../../src/scheduler/redis.ts";
import { lockFolder } from "../../src/store/lock.ts";
import { openStore, storeFile } from "../../src/store/open.ts";
import { openRedis } from "../../src/store/redis.ts";
import { all, closing, startProcess, tempFolder } from "../store/support.ts";
import { hasRedis, startRedis } from "../support/redis.ts";

const log = pino({ enabled: false });

function setUp(more = "") {
  const folder = tempFolder();
  const config = join(folder, "threadhand.yaml");
  writeFileSync(config, `dataDir: ./data\nmodels: { default: { provider: demo, model: demo } }\n${more}`);
  const print = vi.spyOn(console, "log").mockImplementation(() => {});
  onTestFinished(() => print.mockRestore());
  return { folder, config, dataDir: join(folder, "data"), printed: () => print.mock.calls.join("\n") };
}

describe("backup", () => {
  test("copies a store that is being written, and the copy serves as a dataDir", async () => {
    const { folder, config, dataDir, printed } = setUp();
    const bot = startProcess(`
      import { lockFolder } from "./src/store/lock.ts";
      import { openStore } from "./src/store/open.ts";
      const dataDir = ${JSON.stringify(dataDir)};
      await lockFolder(dataDir, "bot");
      const store = await openStore({ dataDir });
      for (let slot = 0; ; slot++) {
        await store.create("log:" + slot, slot);
        console.log(slot);
        await new Promise(setImmediate);
      }`);
    await expect.poll(() => bot.lines.length).toBeGreaterThan(100);
    mkdirSync(join(dataDir, "workspaces/ops"), { recursive: true });
    writeFileSync(join(dataDir, "workspaces/ops/yarn.lock"), "notes");
    symlinkSync("../../../threadhand.yaml", join(dataDir, "workspaces/ops/link"));

    const copy = join(folder, "copy");
    const confirmed = bot.lines.length;
    await backup({ config }, copy);

    expect(printed()).toContain(`1 file to ${copy}`);
    expect(readdirSync(copy)).toEqual(["restored", "threadhand.db", "workspaces"]);
    expect(statSync(storeFile(copy)).mode & 0o777).toBe(0o600);
    expect(readFileSync(join(copy, "workspaces/ops/yarn.lock"), "utf8")).toBe("notes");
    expect(readlinkSync(join(copy, "workspaces/ops/link"))).toBe("../../../threadhand.yaml");
    const restored = closing(await openStore({ dataDir: copy }));
    const slots = (await all(restored.keys(""))).map((_, slot) => slot);
    expect(slots.length).toBeGreaterThanOrEqual(confirmed);
    expect(await restored.getMany(slots.map((slot) => `log:${slot}`))).toEqual(slots);
    expect(await restored.create(`log:${slots.length}`, "next")).toBe(true);
  });

  test("refuses a missing store, a folder in use and a folder inside dataDir", async () => {
    const { folder, config, dataDir } = setUp();
    await expect(backup({ config }, join(folder, "copy"))).rejects.toThrow("no store");
    expect(existsSync(dataDir)).toBe(false);
    closing(await openStore({ dataDir }));
    await expect(backup({ config }, folder)).rejects.toThrow("overwrites nothing");
    await expect(backup({ config }, join(dataDir, "new/copy"))).rejects.toThrow("inside dataDir");
    await expect(backup({ config }, config)).rejects.toThrow("Name a new folder");
    expect(readdirSync(folder)).toEqual(["data", "threadhand.yaml"]);
  });

  test("says how to back up Redis", async () => {
    const { config } = setUp("redis: redis://127.0.0.1:1");
    await expect(backup({ config })).rejects.toThrow("--rdb");
  });
});

describe.skipIf(!hasRedis)("migrate", () => {
  const keys = Array.from({ length: 250 }, (_, i) => `log:s:${i}`);
  const values = keys.map((key) => ({ v: 1, text: `${key}\0\ud800` }));

  async function filled() {
    const world = setUp();
    const source = closing(await openStore(world));
    for (const [i, key] of keys.entries()) await source.set(key, values[i]);
    const { url } = closing(await startRedis());
    return { ...world, source, to: url, target: closing(await openRedis(url)) };
  }

  test("carries on after an interruption, and brings wakes and timers along", async () => {
    const { config, to, source, target, printed } = await filled();
    const local = closing(localScheduler(source, { log })).queue("runs:all");
    await local.wake("pending:1");
    await local.wakeAt("due", Date.now() + 50);
    await local.wakeAt("distant", Date.now() + 86_400_000);
    await target.set("log:s:0", values[0]);

    await migrate({ config, to });
    await migrate({ config, to });

    expect(printed()).toContain("250 records and 3 pending wakes");
    expect((await all(target.keys(""))).sort()).toEqual(keys.toSorted());
    expect(await target.getMany(keys)).toEqual(values);
    expect(await all(source.keys(""))).toHaveLength(253);
    const woken: string[] = [];
    const shared = closing(await redisScheduler(to, { log })).queue("runs:all");
    await shared.serve(async (key) => void woken.push(key));
    await expect.poll(() => woken.toSorted()).toEqual(["due", "pending:1"]);
  });

  test.for(["log:s:0", "log:other:0"])("refuses a target with its own %s, and writes nothing", async (key) => {
    const { config, to, target } = await filled();
    await target.set(key, "theirs");
    await expect(migrate({ config, to })).rejects.toThrow("already holds other");
    expect([await all(target.keys("")), await target.get(key)]).toEqual([[key], "theirs"]);
  });

  test("refuses while the bot runs, and anything but a Redis URL", async () => {
    const { config, to, dataDir, target } = await filled();
    onTestFinished(await lockFolder(dataDir, "bot"));
    await expect(migrate({ config, to })).rejects.toThrow("already running");
    await expect(migrate({ config, to: "localhost" })).rejects.toThrow("not a Redis URL");
    expect(await all(target.keys(""))).toEqual([]);
  });
});
