// npm run simulate -- [--schedules 10000] [--seed 1]

import { fork } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import fc from "fast-check";
import { play, schedules } from "./schedule.ts";

const BATCH = 500;

const { values } = parseArgs({
  options: {
    schedules: { type: "string", default: "10000" },
    seed: { type: "string", default: "1" },
    share: { type: "string" },
  },
});
const [total, firstSeed] = [Number(values.schedules), Number(values.seed)];
if (!Number.isInteger(total) || total < 1 || !Number.isInteger(firstSeed)) {
  throw new Error("--schedules and --seed take whole numbers.");
}
const batches = Math.ceil(total / BATCH);
const processes = Math.min(availableParallelism(), batches);

/** Each batch has a seed of its own, so that a failure replays the same on any number of cores. */
async function runShare(share: number): Promise<void> {
  for (let batch = share; batch < batches; batch += processes) {
    const [seed, numRuns] = [firstSeed + batch, Math.min(BATCH, total - batch * BATCH)];
    const seen = { restarts: 0, effects: 0, writes: 0 };
    const holds = fc.asyncProperty(schedules, async (schedule) => {
      const { starts, effects, disk } = await play(schedule);
      seen.restarts += starts - 1;
      seen.effects += effects.length;
      seen.writes += disk.writes;
    });
    try {
      await fc.assert(holds, { seed, numRuns });
      console.log(
        `seed ${seed}: ${numRuns} held, with ${seen.restarts} restarts, ${seen.effects} effects, ${seen.writes} writes`,
      );
    } catch (error) {
      console.error(error);
      process.exitCode = 1;
    }
  }
}

if (values.share) {
  await runShare(Number(values.share));
} else {
  const shares = Array.from({ length: processes }, (_, share) =>
    once(fork(process.argv[1], [...process.argv.slice(2), `--share=${share}`]), "exit"),
  );
  const held = (await Promise.all(shares)).every(([code]) => code === 0);
  console.log(held ? `All ${total} schedules held, in ${Math.round(process.uptime())} s.` : "An invariant was broken.");
  process.exitCode = held ? 0 : 1;
}
