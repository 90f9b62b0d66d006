import { randomUUID } from "node:crypto";
import { type Finding, messageOf, SetupError } from "../base/errors.ts";
import { openStore, type StoreLocation, storeFile } from "./open.ts";

export async function diagnoseStore(location: StoreLocation): Promise<Finding[]> {
  const { dataDir, redis } = location;
  const where = redis ? `Redis at ${(await import("../base/redis.ts")).redisAddress(redis)}` : storeFile(dataDir);
  try {
    await roundTrip(location);
  } catch (error) {
    if (error instanceof SetupError) return [{ check: "store", status: "fail", detail: error.problem, fix: error.fix }];
    const fix = redis
      ? "Check that this Redis is a primary with free memory and disk, and that its user may write."
      : "Check that the disk has room and that this user can write to dataDir.";
    return [{ check: "store", status: "fail", detail: `${where} failed a test write: ${messageOf(error)}`, fix }];
  }
  const works: Finding = { check: "store", status: "ok", detail: `${where} keeps what is written.` };
  return redis ? [works, ...(await redisWarnings(redis))] : [works];
}

async function roundTrip(location: StoreLocation): Promise<void> {
  const store = await openStore(location);
  const probe = randomUUID();
  try {
    await store.set(`probe:${probe}`, probe);
    const read = await store.get(`probe:${probe}`);
    await store.delete(`probe:${probe}`);
    if (read !== probe) throw new Error("it read back something else.");
  } finally {
    await store.close();
  }
}

/** The settings with which a Redis would lose data. */
export async function redisWarnings(url: string): Promise<Finding[]> {
  const { redisInfo } = await import("./redis.ts");
  const info = await redisInfo(url).catch(() => new Map<string, string>());
  const policy = info.get("maxmemory_policy");
  const appends = info.get("aof_enabled");
  const findings: Finding[] = [];
  if (policy !== "noeviction") {
    findings.push({
      check: "redis eviction",
      status: "warn",
      detail: policy
        ? `When Redis is full it drops keys (${policy}), and with them threads, approvals and costs.`
        : "Redis does not say whether it drops keys when it is full.",
      fix: "Set `maxmemory-policy noeviction` in its configuration.",
    });
  }
  if (appends !== "1") {
    findings.push({
      check: "redis persistence",
      status: "warn",
      detail: appends
        ? "Redis does not persist each write, so a restart loses everything since its last snapshot."
        : "Redis does not say whether it persists each write.",
      fix: "Set `appendonly yes` and `appendfsync always` in its configuration.",
    });
  }
  return findings;
}
