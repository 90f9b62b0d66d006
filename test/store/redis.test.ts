import { describe, expect, test } from "vitest";
import { diagnoseStore } from "../../src/store/diagnose.ts";
import { openRedis } from "../../src/store/redis.ts";
import { hasRedis, startRedis } from "../support/redis.ts";
import { all, closing } from "./support.ts";

describe.skipIf(!hasRedis)("the Redis store", () => {
  test.for([
    ["down", "stop", "start"],
    ["frozen", "freeze", "thaw"],
  ] as const)("fails every call while Redis is %s, and then recovers", async ([, breakIt, mendIt]) => {
    const redis = closing(await startRedis());
    const store = closing(await openRedis(redis.url));
    await store.set("key", "kept");
    await redis[breakIt]();
    // The first round meets the old connection, and the second a new one.
    for (const _ of [1, 2]) {
      const reads = [store.get("key"), store.getMany(["key"]), all(store.keys(""))];
      const calls = [...reads, store.set("a", 1), store.create("b", 1), store.delete("c")];
      await Promise.all(calls.map((call) => expect(call).rejects.toThrow()));
    }
    await redis[mendIt]();
    expect(await store.get("key")).toBe("kept");
  });

  test("a Redis that is full refuses writes and still reads", async () => {
    const { url } = closing(await startRedis(["--maxmemory", "1"]));
    const store = closing(await openRedis(url));
    await expect(store.set("key", 1)).rejects.toThrow("OOM");
    await expect(store.create("key", 1)).rejects.toThrow("OOM");
    expect(await store.get("key")).toBeUndefined();
    expect(await diagnoseStore({ dataDir: "", redis: url })).toMatchObject([{ status: "fail" }]);
  });

  test("the diagnosis warns of eviction and of missing persistence", async () => {
    const sound = closing(await startRedis());
    expect(await diagnoseStore({ dataDir: "", redis: sound.url })).toMatchObject([{ status: "ok" }]);
    const cache = closing(await startRedis(["--appendonly", "no", "--maxmemory-policy", "allkeys-lru"]));
    expect(await diagnoseStore({ dataDir: "", redis: cache.url })).toMatchObject([
      { status: "ok" },
      { status: "warn", fix: expect.stringContaining("noeviction") },
      { status: "warn", fix: expect.stringContaining("appendonly yes") },
    ]);
  });

  test("a refused password is explained and not shown", async () => {
    const { port } = closing(await startRedis(["--requirepass", "right"]));
    const findings = await diagnoseStore({ dataDir: "", redis: `redis://:mistyped@127.0.0.1:${port}` });
    expect(findings).toMatchObject([{ status: "fail", detail: expect.stringContaining("WRONGPASS") }]);
    expect(JSON.stringify(findings)).not.toContain("mistyped");
  });
});
