import { pause } from "../base/async.ts";
import { messageOf, SetupError } from "../base/errors.ts";
import { type StoreLocation, storeFile } from "./open.ts";

const TRIES = 12;
const SAVE_MS = 10 * 60_000;

/** Writes the store's files anew, since they keep what was deleted or overwritten until that space is used again. */
export async function purge({ dataDir, redis }: StoreLocation): Promise<void> {
  if (redis) return purgeRedis(redis);
  const { compactSqlite } = await import("./sqlite.ts");
  for (let tries = 1; !compactSqlite(storeFile(dataDir)); tries++) {
    if (tries === TRIES)
      throw new SetupError(
        "Another program keeps the store busy, so its free pages still hold erased text.",
        "Let any backup end, close other programs that have the store open, and run this again.",
      );
    await pause(250);
  }
}

async function purgeRedis(url: string): Promise<void> {
  const { connect, infoOf } = await import("./redis.ts");
  const connection = await connect(url);
  const { client } = connection;
  async function whenIdle() {
    for (const deadline = Date.now() + SAVE_MS; Date.now() < deadline; await pause(100)) {
      const info = await infoOf(connection);
      const tasks = ["rdb_bgsave_in_progress", "aof_rewrite_in_progress", "aof_rewrite_scheduled"];
      if (tasks.every((task) => !Number(info.get(task)))) return info;
    }
    throw new Error("it is still writing them");
  }
  async function rewrite(command: string, status: string) {
    await connection.ask(client.call(command));
    if ((await whenIdle()).get(status) !== "ok") throw new Error(`${command} failed`);
  }
  try {
    // A save that is under way began before the erasure.
    const info = await whenIdle();
    if (info.get("aof_enabled") === "1") await rewrite("BGREWRITEAOF", "aof_last_bgrewrite_status");
    const savePoints = await connection.ask(client.config("GET", "save")).catch(() => undefined);
    const hasSaved = Number(info.get("rdb_saves")) > 0;
    const hasLoaded = info.get("aof_enabled") !== "1" && Number(info.get("rdb_last_load_keys_loaded")) > 0;
    // A server that keeps no snapshot is not given one.
    if (Object(savePoints)[1] !== "" || hasSaved || hasLoaded) await rewrite("BGSAVE", "rdb_last_bgsave_status");
  } catch (error) {
    throw new SetupError(
      `The text is gone from Redis's memory, but its files may still hold it: ${messageOf(error)}.`,
      "Run BGREWRITEAOF and BGSAVE as a user who may, or ask whoever hosts it.",
    );
  } finally {
    connection.end();
  }
}
