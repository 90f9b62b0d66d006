import { execFileSync } from "node:child_process";
import { join } from "node:path";
import Database from "libsql";
import { pause } from "../../src/base/async.ts";
import { count, median, options, repeat, scaled } from "../measure.ts";
import { built, installPeer, type Rig, withBot, withBots } from "../rig.ts";
import { atMost, peer, type Row, ratio } from "../table.ts";

const LAUNCHES = options.quick ? 3 : 15;
const IDLE_AFTER_MS = 2500;

async function launchOnce({ start, usage, stop }: Rig) {
  const ms = await start();
  await pause(IDLE_AFTER_MS);
  const { rssMb } = await usage();
  await stop();
  return { ms, rssMb };
}

/** The bots take turns, one running at a time, so that all meet the same machine. Each one's first launch is left out. */
async function launches(rigs: Rig[]) {
  for (const rig of rigs) await rig.stop();
  const rounds = await repeat(LAUNCHES, () => repeat(rigs.length, (index) => launchOnce(rigs[index])));
  return rigs.map((_, index) => ({
    ms: median(rounds.map((round) => round[index].ms)),
    rssMb: median(rounds.map((round) => round[index].rssMb)),
  }));
}

async function help(): Promise<number> {
  const began = performance.now();
  execFileSync(process.execPath, [built("cli/main.js"), "--help"]);
  return performance.now() - began;
}

export async function start(): Promise<Row[]> {
  installPeer();
  const [slack, theirs, discord] = await withBots([{}, { bot: "peer" }, { platform: "discord" }], launches);
  const launch = { measure: "Launch to connected, Slack", unit: "ms", ours: slack.ms };
  const idle = { measure: "Idle memory, Slack", unit: "MB", ours: slack.rssMb };
  return [
    { ...launch, other: peer(theirs.ms), target: ratio(1) },
    { measure: "Launch to connected, Discord", unit: "ms", ours: discord.ms, target: atMost(1500) },
    { ...idle, other: peer(theirs.rssMb), target: ratio(1) },
    { measure: "Idle memory, Discord", unit: "MB", ours: discord.rssMb, target: atMost(150) },
    { measure: "`--help`", unit: "ms", ours: median(await repeat(LAUNCHES, help)), target: atMost(200) },
  ];
}

/** Has one real thread, then copies every record of it under new ids. */
async function storeThreads(rig: Rig, total: number): Promise<void> {
  const { thread } = await rig.run("Hello");
  await pause(500);
  await rig.stop();
  const database = new Database(join(rig.dataDir, "threadhand.db"));
  const sessions = database.prepare("SELECT count(*), substr(key, 9) FROM keyv WHERE key GLOB 'session:*'").raw();
  const [, session] = sessions.get([]) as [number, string];
  const renamed = (column: string) => `replace(replace(${column}, '${session}', '${session}' || n), '${thread}', n)`;
  database.exec(`PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
    CREATE TEMP TABLE original AS SELECT * FROM keyv
      WHERE instr(key, '${session}') OR (key GLOB 'thread:*' OR key GLOB 'msg:*');
    WITH RECURSIVE copies(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < ${total})
    INSERT OR IGNORE INTO keyv SELECT ${renamed("key")}, ${renamed("value")} FROM original CROSS JOIN copies`);
  const [stored] = sessions.get([]) as [number];
  database.close();
  if (stored !== total) throw new Error(`The store has ${stored} threads, not ${total}.`);
}

export const threads = (): Promise<Row[]> =>
  withBot({}, (few) =>
    withBot({}, async (many) => {
      const total = scaled(100_000);
      await storeThreads(few, 100);
      await storeThreads(many, total);
      // The CPU shows work that is only put off until after the connection.
      const launch = async (rig: Rig) => {
        const ms = await rig.start();
        await pause(1000);
        const { cpuMs } = await rig.usage();
        await rig.stop();
        return { ms, cpuMs };
      };
      const pairs = await repeat(3, async () => [await launch(many), await launch(few)]);
      const row = (what: string, key: "ms" | "cpuMs") => ({
        measure: `${count(total)} stored threads: ${what}`,
        unit: "ms",
        ours: median(pairs.map(([large]) => large[key])),
        other: { name: "100 threads", value: median(pairs.map(([, small]) => small[key])) },
        target: ratio(2),
      });
      return [row("launch to connected", "ms"), row("CPU until 1 s later", "cpuMs")];
    }),
  );
