import { pause } from "../../src/base/async.ts";
import { count, median, repeat, scaled } from "../measure.ts";
import { type Rig, withBot } from "../rig.ts";
import { atMost, FLAT, type Row, ratio } from "../table.ts";

const AT_ONCE = 20;
const IDLE_S = 10;

const unpaced = (work: (rig: Rig) => Promise<Row[]>) => () => withBot({ unpaced: true }, work);

/** The bot's CPU for one run, including what it does after the answer. */
async function cpuOf({ usage }: Rig, run: () => Promise<unknown>): Promise<number> {
  const before = await usage();
  await run();
  await pause(50);
  return (await usage()).cpuMs - before.cpuMs;
}

async function settledUsage({ usage }: Rig) {
  await pause(1000);
  return usage("collect");
}

/** A long thread and a new one take turns in one warm process, so that the JIT favours neither. */
export const turns = unpaced(async (rig) => {
  const length = scaled(1000);
  const [long, short] = await repeat(2, async () => (await rig.run("Hello")).thread);
  const turn = (thread?: string) => () => rig.run("And what about the next one?", { thread });
  await repeat(length - 10, turn(long));
  const pairs = await repeat(17, async () => [await cpuOf(rig, turn(long)), await cpuOf(rig, turn(short))]);
  const [ours, value] = [0, 1].map((index) => median(pairs.map((pair) => pair[index])));
  return [
    { measure: `CPU on turn ${count(length)}`, unit: "ms", ours, other: { name: "Turn 10", value }, target: ratio(2) },
  ];
});

const SECTION = `## Finding

The **checkout** service timed out in \`charge()\`, as [the log](https://example.com/log) shows, and each retry added load.

- Roll back the last release.
- Watch the error rate for ten minutes.

\`\`\`sh
kubectl rollout undo deployment/checkout
\`\`\`

`;

export const stream = unpaced(async (rig) => {
  const cpuFor = (length: number) => {
    rig.model.script(() => ({ text: "".padEnd(length, SECTION), paceMs: 2 }));
    return cpuOf(rig, () => rig.run("Report."));
  };
  await cpuFor(40_000);
  const rounds = await repeat(3, async () => [await cpuFor(1), await cpuFor(4000), await cpuFor(40_000)]);
  const [fixed, small, large] = [0, 1, 2].map((index) => median(rounds.map((round) => round[index])));
  const microsEach = (ms: number, length: number) => ((ms - fixed) * 1000) / length;
  const other = { name: "4 KB", value: microsEach(small, 4000) };
  return [{ measure: "CPU per character, 40 KB", unit: "µs", ours: microsEach(large, 40_000), other, target: FLAT }];
});

export const runs = unpaced(async (rig) => {
  const [early, total] = [scaled(2000), scaled(10_000)];
  const usageAfter = async (more: number) => {
    await repeat(more, (job) => rig.run(`job ${job}`, { channel: job % rig.chat.channels.length }), AT_ONCE);
    return settledUsage(rig);
  };
  const [first, last] = [await usageAfter(early), await usageAfter(total - early)];
  const row = (what: string, key: "heapMb" | "rssMb") => ({
    measure: `${what} after ${count(total)} runs`,
    unit: "MB",
    ours: last[key],
    other: { name: `${count(early)} runs`, value: first[key] },
    target: FLAT,
  });
  return [row("Live heap", "heapMb"), row("Resident memory", "rssMb")];
});

export const parked = unpaced(async (rig) => {
  const { chat, model, reply, usage } = rig;
  const total = scaled(1000);
  const calls = [{ name: "write_file", args: { path: "note.txt", content: "x" } }];
  model.script(({ results }) => (results.length ? "Saved." : { calls }));
  const park = (job: number) => reply(chat.say(`job ${job}`, { channel: job % chat.channels.length }), "Approve");
  await usage("countStatements");
  // These fill the bounded caches, which would otherwise pass for the cost of parking.
  await repeat(scaled(2000), park, AT_ONCE);
  const before = await settledUsage(rig);
  if (!before.statements) throw new Error("The probe does not see the store's statements.");
  await repeat(total, park, AT_ONCE);
  const after = await settledUsage(rig);
  await pause(IDLE_S * 1000);
  const statements = (await usage()).statements - after.statements;
  const name = `${count(total)} parked approvals`;
  return [
    { measure: `${name}: live heap added`, unit: "MB", ours: after.heapMb - before.heapMb, target: atMost(2) },
    // The gateway's heartbeat may fall inside the wait.
    { measure: `${name}: store calls in ${IDLE_S} idle s`, unit: "", ours: statements, target: atMost(1) },
  ];
});
