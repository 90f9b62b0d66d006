import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { scriptedModel } from "../../src/agent/models/scripted.ts";
import { hashOf } from "../../src/audit/link.ts";
import { AuditTrail } from "../../src/audit/trail.ts";
import { Ledger } from "../../src/ledger/ledger.ts";
import { openStore } from "../../src/store/open.ts";
import { count, median, repeat, scaled } from "../measure.ts";
import { built, type Rig, withBot } from "../rig.ts";
import { atMost, type Row, ratio, sooner } from "../table.ts";

const USAGE = { input: 1000, cachedInput: 5000, cacheWrite: 0, output: 100 };
const BUDGET = { daily: 1e6, monthly: 1e6, perPerson: { monthly: 1e6 } };
const THREADS = 10_000;
const PEOPLE = 200;

export type Location = Parameters<typeof openStore>[0];

/** Enters calls through the ledger, spread evenly over this month so far. */
export async function fillLedger(location: Location, channels: string[], calls: number) {
  const store = await openStore(location);
  const ledger = new Ledger(store, { timezone: "UTC" });
  const model = { ...scriptedModel("main", () => ({})), simulated: false };
  const reserve = async (index: number, at: number, budget: object) => {
    const user = { id: `slack:U${index % PEOPLE}`, name: "Person" };
    const call = { call: randomUUID(), at, run: "run", user, purpose: "answer" as const, model };
    const funds = await ledger
      .meter(
        { channel: channels[index % channels.length], thread: `1790000000.${100_000 + (index % THREADS)}` },
        budget,
      )
      .reserve(
        { ...call, worst: USAGE, likely: USAGE, runSpent: () => 0, runGranted: 0 },
        new AbortController().signal,
      );
    if (!funds || "shortfall" in funds) throw new Error("The ledger refused a call.");
    return funds;
  };
  const now = new Date();
  const first = Date.UTC(now.getUTCFullYear(), now.getUTCMonth());
  await repeat(calls, async (index) => {
    const at = Math.floor(first + ((now.getTime() - first) * index) / calls);
    await (await reserve(index, at, {})).settle(USAGE, false);
  });
  return {
    close: () => store.close(),
    async timeCheck(index: number) {
      const began = performance.now();
      const funds = await reserve(index, Date.now(), BUDGET);
      const ms = performance.now() - began;
      await funds.release();
      return ms;
    },
  };
}

async function coldCost({ chat, start, stop, until }: Rig, calls: number): Promise<number> {
  await start();
  const [asked, seen] = [performance.now(), chat.messages.length];
  await chat.slash("cost");
  const answer = await until(() => chat.messages[seen]);
  await stop();
  if (!answer.text.includes(`${count(calls)} calls`)) throw new Error(`/cost answered: ${answer.text}`);
  return answer.history[0].at - asked;
}

export const ledger = (): Promise<Row[]> =>
  withBot({}, async (rig) => {
    const calls = scaled(100_000);
    const [channel] = rig.chat.channels;
    await rig.stop();
    const large = await fillLedger(rig, [channel], calls);
    const small = await fillLedger({ dataDir: join(rig.folder, "small") }, [channel], 100);
    const costMs = median(await repeat(3, () => coldCost(rig, calls)));
    const pairs = await repeat(300, async (index) => [await large.timeCheck(index), await small.timeCheck(index)]);
    const [ours, value] = [0, 1].map((index) => median(pairs.map((pair) => pair[index])));
    await Promise.all([large.close(), small.close()]);
    const other = { name: "100 calls", value };
    return [
      { measure: `Cold \`/cost\` over ${count(calls)} calls`, unit: "ms", ours: costMs, target: atMost(300) },
      { measure: `Budget check at ${count(calls)} calls`, unit: "ms", ours, other, target: ratio(1.2) },
    ];
  });

/** One record a minute, up to now, each in a link of its own. */
export async function fillTrail(
  location: Location,
  records: number,
  placeOf = (_slot: number) => ({ run: "r", channel: "slack:C1" }),
) {
  const store = await openStore(location);
  const record = { kind: "tool", requester: "Person (slack:U1)", subject: "shell", by: [], outcome: "ok" };
  const now = Date.now();
  let hash = "";
  const append = (slot: number) => {
    const { run, channel } = placeOf(slot);
    const made = { ...record, run, at: now - (records - slot) * 60_000, args: { command: `kubectl logs api-${slot}` } };
    const link = { session: `s${slot}`, channel, thread: "1790000000.100000", upTo: 1, records: [made] };
    hash = hashOf(hash, link);
    return store.set(`audit:${slot}`, { v: 1, ...link, hash });
  };
  await repeat(records, append, 1000);
  await store.set("head:audit", { v: 1, length: records, hash });
  await new AuditTrail(store).index();
  await store.close();
}

// On Linux, maxRSS starts from that of the parent.
const USAGE_AT_EXIT = `import fs from "node:fs";
process.on("exit", () => {
  const { user, system } = process.cpuUsage();
  const status = fs.existsSync("/proc/self/status") ? fs.readFileSync("/proc/self/status", "utf8") : "";
  const peakKb = /VmHWM:\\s*(\\d+)/.exec(status)?.[1] ?? process.resourceUsage().maxRSS;
  fs.writeSync(2, JSON.stringify({ cpuMs: (user + system) / 1000, peakMb: peakKb / 1024 }));
});`;

/** What a command of the built CLI takes on the store in `folder`. Its output must show `expected`. */
async function usageOf(folder: string, args: string[], expected: RegExp): Promise<{ cpuMs: number; peakMb: number }> {
  writeFileSync(join(folder, "threadhand.yaml"), "dataDir: .\ntimezone: UTC\n");
  const probe = `--import=data:text/javascript,${encodeURIComponent(USAGE_AT_EXIT)}`;
  const child = spawn(process.execPath, [probe, built("cli/main.js"), ...args], { cwd: folder, env: {} });
  const [output, usage] = await Promise.all([text(child.stdout), text(child.stderr)]);
  if (!expected.test(output)) throw new Error(`${args.join(" ")} ended with: ${output.slice(-300)} ${usage}`);
  return JSON.parse(usage);
}

export async function reports(): Promise<Row[]> {
  const [calls, records] = [scaled(50_000), scaled(500_000)];
  const root = mkdtempSync(join(tmpdir(), "threadhand-bench-"));
  const costOver = async (length: number) => {
    const folder = join(root, String(length));
    const channels = Array.from({ length }, (_, index) => `slack:C${index}`);
    await (await fillLedger({ dataDir: folder }, channels, calls)).close();
    const total = new RegExp(`all channels +\\S+ +${calls} `);
    return median(await repeat(5, async () => (await usageOf(folder, ["cost", "month"], total)).cpuMs));
  };
  try {
    const [few, many] = [await costOver(5), await costOver(500)];
    await fillTrail({ dataDir: root }, records);
    const whole = await usageOf(root, ["audit"], new RegExp(`${count(records)} records`));
    const day = await usageOf(root, ["audit", "--since", "24h"], /\n1,4\d\d records/);
    return [
      {
        measure: `CPU of \`cost\` for 500 channels, ${count(calls)} calls`,
        unit: "ms",
        ours: many,
        other: { name: "5 channels", value: few },
        target: ratio(2),
      },
      {
        measure: `Peak memory of \`audit\`, ${count(records)} records`,
        unit: "MB",
        ours: whole.peakMb,
        target: atMost(250),
      },
      {
        measure: "CPU of `audit --since 24h` on those",
        unit: "ms",
        ours: day.cpuMs,
        other: { name: "all records", value: whole.cpuMs },
        target: sooner(10),
      },
    ];
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

export const prompt = (): Promise<Row[]> =>
  withBot({}, async ({ model, run }) => {
    await run("Hello");
    const [{ system, body }] = model.requests;
    const ours = system.length + JSON.stringify(body.tools).length;
    return [{ measure: "System text and tools per request", unit: "characters", ours, target: atMost(10_000) }];
  });
