import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { exampleIn } from "../../support/manual.ts";
import { has, postgresBin } from "../../support/programs.ts";
import { callsThenSays, story } from "../../support/story.ts";
import { until } from "../../support/thread.ts";

/** A server of its own, which listens only on a socket in `folder`. */
async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), "threadhand-postgres-"));
  const idOf = (flag: string) => Number(execFileSync("id", [flag, "nobody"]));
  // PostgreSQL refuses to run as root.
  const user = process.getuid() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, env: { LC_ALL: "C" } };
  execFileSync(join(postgresBin, "initdb"), ["-D", "data", "-U", "owner", "-A", "trust", "--no-sync"], options);
  const server = spawn(
    join(postgresBin, "postgres"),
    ["-D", "data", "-F", "-k", folder, "-c", "listen_addresses="],
    options,
  );
  onTestFinished(async () => {
    if (server.kill("SIGINT")) await once(server, "exit");
    rmSync(folder, { recursive: true, force: true });
  });
  const asOwner = (sql: string, database = "shop") =>
    execFileSync(join(postgresBin, "psql"), ["-XAtq", "-h", folder, "-U", "owner", "-d", database, "-c", sql], {
      ...options,
      encoding: "utf8",
      stdio: "pipe",
    });
  await until(() => asOwner("SELECT 1", "postgres"));
  asOwner("CREATE DATABASE shop", "postgres");
  return { folder, asOwner };
}

it.runIf(await has("postgresql"))("runs the manual's query tool unasked, and it can change nothing", async () => {
  const { folder, asOwner } = await startPostgres();
  asOwner("CREATE TABLE orders AS SELECT 7 AS id, 'late' AS state; CREATE TABLE staff AS SELECT 1 AS pay");
  asOwner(exampleIn("permissions.md", "Read-only commands", "sql"));
  const { tools } = parse(exampleIn("permissions.md", "Read-only commands"));
  Object.assign(tools.query.env, { PGHOST: folder, PGPASSWORD: "choose-one" });
  const { bot, model, mention } = await story("slack", { config: { tools, defaults: { mode: "read-only" } } });
  const expected = {
    "SELECT *\nFROM orders;": "id,state\n7,late",
    "DELETE FROM orders": "read-only transaction",
    "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone": "read-only transaction",
    "COMMIT; CREATE TEMP TABLE t ()": "Invalid arguments",
    "ALTER ROLE threadhand PASSWORD 'other'": "read-only transaction",
    "SELECT * FROM staff": "permission denied",
    "\\! touch made": "syntax error",
    // Any role may make a large object, and only the missing commit undoes it.
    "SELECT lo_create(0)": /lo_create/,
  };
  model.script(callsThenSays(Object.keys(expected).map((sql) => ({ name: "query", args: { sql } }))));

  await mention("Which orders are late?").shows("Done.");
  for (const [index, wanted] of Object.values(expected).entries())
    expect(model.requests[1].results[index]).toMatch(wanted);
  expect(asOwner("SELECT (SELECT count(*) FROM orders), (SELECT count(*) FROM pg_largeobject_metadata)")).toBe("1|0\n");
  expect(existsSync(join(bot.folder, "made"))).toBe(false);
});
