import { inspect } from "node:util";
import { Redis } from "ioredis";
import { describe, expect, onTestFinished, test } from "vitest";
import { diagnoseStore } from "../../src/store/diagnose.ts";
import { openRedis } from "../../src/store/redis.ts";
import { hasRedis, startRedis } from "../support/redis.ts";
import { all, closing } from "./support.ts";

function rawClient(url: string) {
  const client = new Redis(url);
  onTestFinished(() => client.disconnect());
  return client;
}

describe.skipIf(!hasRedis)("the Redis store", () => {
  test("keeps the layout that every release reads and writes", async () => {
    const { url } = closing(await startRedis());
    const [store, raw] = [closing(await openRedis(url)), rawClient(url)];
    await store.set("session:a", { v: 1, title: "Köln 🛑" });
    await store.create('log:"\0\ud800', null);
    const layout = {
      "threadhand:store:session:a": '{"value":{"v":1,"title":"Köln 🛑"}}',
      'threadhand:store:log:\\"\\u0000\\ud800': '{"value":null}',
    };
    expect((await raw.keys("*")).sort()).toEqual(Object.keys(layout).sort());
    expect(await raw.mget(Object.keys(layout))).toEqual(Object.values(layout));
  });

  test.for([
    ["redis://:p%40ss%3F@HOST", 0],
    ["redis://bot:other@HOST/3", 3],
    ["redis://bot:other@HOST/?db=2&keyPrefix=x", 0],
  ] as const)("%s leads to database %i", async ([url, database]) => {
    const user = ["--user", "bot", "on", ">other", "~*", "+@all"];
    const host = `127.0.0.1:${closing(await startRedis(["--requirepass", "p@ss?", ...user])).port}`;
    await closing(await openRedis(url.replace("HOST", host))).set("key", 1);
    expect(await rawClient(`redis://bot:other@${host}/${database}`).keys("*")).toEqual(["threadhand:store:key"]);
  });

  test("a database that does not exist is never taken for database 0", async () => {
    const flags: string[] = [];
    const redis = closing(await startRedis(flags));
    await expect(openRedis(`${redis.url}/one`)).rejects.toThrow("not a number");
    await expect(openRedis(`${redis.url}/99`)).rejects.toThrow("out of range");
    const store = closing(await openRedis(`${redis.url}/3`));
    await redis.stop();
    flags.push("--databases", "1");
    await redis.start();
    for (const _ of [1, 2, 3]) await expect(store.get("key")).rejects.toThrow();
  });

  test("a replica is never read, since it may lack what was written", async () => {
    const primary = closing(await startRedis());
    const replica = closing(await startRedis(["--replicaof", "127.0.0.1", String(primary.port)]));
    const store = closing(await openRedis(replica.url));
    for (const _ of [1, 2]) await expect(store.get("key")).rejects.toThrow("READONLY");
  });

  test("a scan that outlives a restart still lists each key once", async () => {
    const redis = closing(await startRedis());
    const store = closing(await openRedis(redis.url));
    const keys = Array.from({ length: 5000 }, (_, i) => `log:${i}`);
    await rawClient(redis.url)
      .on("error", () => {})
      .mset(keys.flatMap((key) => [`threadhand:store:${key}`, "1"]));
    const seen: string[] = [];
    for await (const key of store.keys("log:")) {
      if (seen.push(key) === 1) await redis.stop().then(redis.start);
    }
    expect(seen.sort()).toEqual(keys.sort());
  });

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
    const refusal = inspect(await store.create("key", "private words").catch((error) => error));
    expect(refusal).toContain("OOM");
    expect(refusal).not.toContain("private words");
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
