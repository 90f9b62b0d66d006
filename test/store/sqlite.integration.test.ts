import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, onTestFinished, test, vi } from "vitest";
import { diagnoseStore } from "../../src/store/diagnose.ts";
import { lockFolder } from "../../src/store/lock.ts";
import { openStore, storeFile } from "../../src/store/open.ts";
import { all, closing, startProcess, tempFolder } from "./support.ts";

const withStore = (dataDir: string, code: string) => `
  import { openStore } from "./src/store/open.ts";
  const store = await openStore(${JSON.stringify({ dataDir })});
  ${code}`;

test("only the owner can read the store and its side files", async () => {
  const dataDir = join(tempFolder(), "data");
  await closing(await openStore({ dataDir })).set("key", 1);
  const modes = readdirSync(dataDir).map((name) => statSync(join(dataDir, name)).mode & 0o777);
  expect(modes).toEqual([0o600, 0o600, 0o600]);
  expect(statSync(dataDir).mode & 0o777).toBe(0o700);
});

test("the store asks the drive itself to flush, which a plain fsync on macOS does not", async () => {
  const exec = vi.spyOn(Database.prototype, "exec");
  onTestFinished(() => exec.mockRestore());
  closing(await openStore({ dataDir: tempFolder() }));
  const connection = exec.mock.contexts[0] as Database.Database;
  expect(connection.prepare("PRAGMA fullfsync").raw().get([])).toEqual([1]);
});

test("a newer store is refused and left as it was", async () => {
  const dataDir = tempFolder();
  const newer = new Database(storeFile(dataDir));
  newer.exec("CREATE TABLE future (x); PRAGMA user_version = 2");
  newer.close();
  const before = readFileSync(storeFile(dataDir));
  await expect(openStore({ dataDir })).rejects.toThrow(/format 2.*Upgrade/);
  expect(readFileSync(storeFile(dataDir))).toEqual(before);
});

test("a file that is no store is refused, not replaced", async () => {
  const dataDir = tempFolder();
  writeFileSync(storeFile(dataDir), "not a database, but somebody's notes");
  expect(await diagnoseStore({ dataDir })).toMatchObject([{ status: "fail", fix: "Restore it from a backup." }]);
  expect(readFileSync(storeFile(dataDir), "utf8")).toBe("not a database, but somebody's notes");
});

test("the diagnosis of a sound store leaves nothing in it", async () => {
  const dataDir = tempFolder();
  expect(await diagnoseStore({ dataDir })).toMatchObject([{ check: "store", status: "ok" }]);
  expect(await all(closing(await openStore({ dataDir })).keys(""))).toEqual([]);
});

test("a write that finds no room throws, and the store works afterwards", async () => {
  const dataDir = tempFolder();
  const code = `
    await store.set("before", 1);
    for (const write of [store.set, store.create]) {
      await write("big", "x".repeat(8e6)).then(() => console.log("stored"), () => console.log("threw"));
      console.log(await store.create("after " + write.name, 2));
    }
    await store.set("last", 3);`;
  const { lines, ended } = startProcess(withStore(dataDir, code), { before: "ulimit -f 2048" });
  await ended;
  expect(lines).toEqual(["threw", "true", "threw", "true"]);
  const store = closing(await openStore({ dataDir }));
  expect(await store.getMany(["before", "big", "last"])).toEqual([1, undefined, 3]);
});

test("a write that outwaits another process's lock throws, and holds up nothing afterwards", async () => {
  const dataDir = tempFolder();
  const store = closing(await openStore({ dataDir }));
  const other = new Database(storeFile(dataDir));
  other.exec("BEGIN IMMEDIATE");
  await expect(store.set("key", 1)).rejects.toThrow("locked");
  other.exec("ROLLBACK");
  other.close();
  await store.create("later", 2);
  expect(await closing(await openStore({ dataDir })).getMany(["key", "later"])).toEqual([undefined, 2]);
});

test("processes share a new file, and kill -9 loses no write that was confirmed", async () => {
  const dataDir = tempFolder();
  const code = `
    for (let slot = 0; ; slot++) {
      if (!(await store.create("slot:" + slot, process.pid))) continue;
      console.log("slot:" + slot);
      await new Promise((resolve) => setTimeout(resolve, Math.random() * 10));
    }`;
  const writers = [1, 2, 3].map(() => startProcess(withStore(dataDir, code)));
  await expect.poll(() => Math.min(...writers.map(({ lines }) => lines.length))).toBeGreaterThan(20);
  await Promise.all(writers.map(({ kill }) => kill()));
  const store = closing(await openStore({ dataDir }));
  for (const { lines, child } of writers) expect(await store.getMany(lines)).toEqual(lines.map(() => child.pid));
});

test("a lock has one holder at a time, and other names are free", async () => {
  const dataDir = tempFolder();
  const unlock = await lockFolder(dataDir, "bot");
  await expect(lockFolder(dataDir, "bot")).rejects.toThrow(/already running.*Stop it/);
  (await lockFolder(dataDir, "chat"))();
  const rival = startProcess(`
    import { lockFolder } from "./src/store/lock.ts";
    await lockFolder(${JSON.stringify(dataDir)}, "bot").catch((error) => console.log(error.name));`);
  await rival.ended;
  expect(rival.lines).toEqual(["SetupError"]);
  unlock();
  unlock();
  (await lockFolder(dataDir, "bot"))();
});

test("kill -9 frees a lock, though a child of its holder lives on", async () => {
  const dataDir = tempFolder();
  const holder = startProcess(`
    import { spawn } from "node:child_process";
    import { lockFolder } from "./src/store/lock.ts";
    await lockFolder(${JSON.stringify(dataDir)}, "bot");
    console.log(spawn("sleep", ["60"], { stdio: "ignore" }).pid);`);
  await expect.poll(() => holder.lines).toHaveLength(1);
  onTestFinished(() => void process.kill(Number(holder.lines[0])));
  await expect(lockFolder(dataDir, "bot")).rejects.toThrow("already running");
  await holder.kill();
  (await lockFolder(dataDir, "bot"))();
});
