import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { LISTED } from "../../src/store/store.ts";
import { hasRedis, startRedis } from "../support/redis.ts";
import { all, closing, tempFolder } from "./support.ts";

describe.for(["embedded", "redis"])("the %s store", (kind) => {
  const it = test.skipIf(kind === "redis" && !hasRedis);

  async function setUp() {
    const location = { dataDir: tempFolder(), redis: kind === "redis" ? closing(await startRedis()).url : undefined };
    const open = async () => closing(await openStore(location));
    return { open, store: await open() };
  }

  it("gives back any JSON under any key", async () => {
    const { store } = await setUp();
    const awkward = ["a\0b", "\ud800", "\udfff", ":base64:AAAA", ":x", "", "keyv:a", "a", '"\\', "🛑"];
    for (const text of awkward) expect(await store.create(text, { [text]: text })).toBe(true);
    expect(await store.getMany(awkward)).toEqual(awkward.map((text) => ({ [text]: text })));
    expect((await all(store.keys(""))).sort()).toEqual(awkward.toSorted());
    const roundTrips = fc.asyncProperty(fc.string({ unit: "binary" }), fc.json(), async (key, json) => {
      await store.set(key, JSON.parse(json));
      expect(JSON.stringify(await store.get(key))).toBe(json);
    });
    await fc.assert(roundTrips, { seed: 1 });
  });

  it("tells absent from null, false and zero", async () => {
    const { store } = await setUp();
    await Promise.all([store.set("null", null), store.create("false", false), store.set("zero", 0)]);
    expect(await store.getMany(["null", "absent", "false", "zero"])).toStrictEqual([null, undefined, false, 0]);
    expect(await store.get("absent")).toBeUndefined();
    expect(await store.getMany([])).toEqual([]);
  });

  it("lists the keys under LISTED as it does any others, whichever call wrote or deleted them", async () => {
    const { store, open } = await setUp();
    await Promise.all([store.set(`${LISTED}a:1`, 1), store.set(`${LISTED}a:2`, 2), store.set(`${LISTED}b`, 3)]);
    expect([await store.create(`${LISTED}a:3`, 4), await store.create(`${LISTED}a:1`, 5)]).toEqual([true, false]);
    await store.delete(`${LISTED}a:2`, "other");
    const other = await open();
    expect((await all(other.keys(`${LISTED}a:`))).sort()).toEqual([`${LISTED}a:1`, `${LISTED}a:3`]);
    expect(await all(other.keys(""))).toHaveLength(3);
    expect(await other.get(`${LISTED}a:1`)).toBe(1);
  });

  it("lets exactly one of many writers create a key", async () => {
    const { store, open } = await setUp();
    const other = await open();
    const won = await Promise.all(Array.from({ length: 50 }, (_, i) => (i % 2 ? store : other).create("slot", i)));
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(await other.get("slot")).toBe(won.indexOf(true));
  });

  it("creates several keys together, or none of them", async () => {
    const { store, open } = await setUp();
    const other = await open();
    const pair = (first: number, value: unknown) => [first, first + 1].map((key) => [`a\0"${key}`, value]);
    const value = { text: '\ud800\0"\\🛑' };
    expect(await store.createAll(pair(1, value))).toBe(true);
    expect([await other.createAll(pair(0, 0)), await other.createAll(pair(2, 2))]).toEqual([false, false]);
    const keys = [0, 1, 2, 3].map((key) => `a\0"${key}`);
    expect(await other.getMany(keys)).toEqual([undefined, value, value, undefined]);
    const won = await Promise.all([store.createAll(pair(5, "ours")), other.createAll(pair(6, "theirs"))]);
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(await all(store.keys(""))).toHaveLength(4);
  });

  it("shows one connection's writes to another that has read before", async () => {
    const { store, open } = await setUp();
    const other = await open();
    for (const value of [1, 2, 3]) {
      await (value % 2 ? store : other).set("key", value);
      expect([await store.get("key"), await other.get("key"), await all(other.keys(""))]).toEqual([
        value,
        value,
        ["key"],
      ]);
    }
  });

  it("takes a prefix literally", async () => {
    const { store } = await setUp();
    const keys = ["a", "a*1", "a?1", "a[b]1", "a%1", "a_1", "a\\1", "ab1", "A1", "a\u{10ffff}1", "b"];
    for (const key of keys) await store.set(key, 1);
    for (const prefix of ["a", "a*", "a?", "a[b]", "a%", "a_", "a\\", "c"]) {
      expect((await all(store.keys(prefix))).sort()).toEqual(keys.filter((key) => key.startsWith(prefix)).sort());
    }
  });

  it("lists each of many keys once, even while they are being deleted", async () => {
    const { store } = await setUp();
    const keys = Array.from({ length: 600 }, (_, i) => `log:${i}`).sort();
    await Promise.all(keys.map((key) => store.set(key, 1)));
    const seen: string[] = [];
    for await (const key of store.keys("log:")) {
      seen.push(key);
      if (seen.length % 100 === 0) await store.delete(...seen.slice(-100), "absent");
    }
    await store.delete();
    expect(kind === "embedded" ? seen : seen.sort()).toEqual(keys);
    expect(await all(store.keys(""))).toEqual([]);
  });

  it("keeps its data when closed, and then throws rather than reading as empty", async () => {
    const { store, open } = await setUp();
    await store.set("key", "kept");
    await store.close();
    const calls = [store.get("key"), store.getMany(["key"]), store.set("key", 1), store.create("new", 1)];
    const failing = [...calls, store.delete("key"), all(store.keys(""))];
    await Promise.all(failing.map((call) => expect(call).rejects.toThrow("closed")));
    expect(await (await open()).get("key")).toBe("kept");
  });
});
