import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { count, median, repeat, scaled } from "../measure.ts";
import { built, type Rig, withBot } from "../rig.ts";
import { atMost, type Row, ratio } from "../table.ts";

const USAGE = { input: 1000, cachedInput: 5000, cacheWrite: 0, output: 100 };
const BUDGET = { daily: 1e6, monthly: 1e6, perPerson: { monthly: 1e6 } };
const THREADS = 10_000;
const PEOPLE = 200;

const load = (path: string) => import(pathToFileURL(built(path)).href);

/** Enters calls through the built ledger, spread evenly over this month so far. */
async function fillLedger(dataDir: string, channel: string, calls: number) {
  const { openStore }: typeof import("../../src/store/open.ts") = await load("store/open.js");
  const { Ledger }: typeof import("../../src/channels/ledger/ledger.ts") = await load("channels/ledger/ledger.js");
  const { scriptedModel }: typeof import("../../src/agent/models/scripted.ts") = await load("agent/models/scripted.js");
  const store = await openStore({ dataDir });
  const ledger = new Ledger(store, { timezone: "UTC" });
  const model = { ...scriptedModel("main", () => ({})), simulated: false };
  const reserve = async (index: number, at: number, budget: object) => {
    const user = { id: `slack:U${index % PEOPLE}`, name: "Person" };
    const call = { call: randomUUID(), at, run: "run", user, purpose: "answer" as const, model };
    const funds = await ledger
      .meter({ channel, thread: `1790000000.${100_000 + (index % THREADS)}` }, budget)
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
    const large = await fillLedger(rig.dataDir, channel, calls);
    const small = await fillLedger(join(rig.folder, "small"), channel, 100);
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

export const prompt = (): Promise<Row[]> =>
  withBot({}, async ({ model, run }) => {
    await run("Hello");
    const [{ system, body }] = model.requests;
    const ours = system.length + JSON.stringify(body.tools).length;
    return [{ measure: "System text and tools per request", unit: "characters", ours, target: atMost(10_000) }];
  });
