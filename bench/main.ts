import { availableParallelism, cpus, loadavg, machine, totalmem, type } from "node:os";
import { messageOf } from "../src/base/errors.ts";
import { names, options } from "./measure.ts";
import { cluster } from "./parts/cluster.ts";
import { crowd } from "./parts/crowd.ts";
import { parked, runs, stream, turns } from "./parts/growth.ts";
import { latency } from "./parts/latency.ts";
import { lists } from "./parts/lists.ts";
import { ledger, prompt, reports } from "./parts/money.ts";
import { search } from "./parts/search.ts";
import { size } from "./parts/size.ts";
import { ssh } from "./parts/ssh.ts";
import { start, threads } from "./parts/start.ts";
import { voice } from "./parts/voice.ts";
import { type Row, table } from "./table.ts";

const PARTS = new Map(
  Object.entries({
    crowd,
    latency,
    start,
    size,
    threads,
    search,
    lists,
    turns,
    stream,
    runs,
    parked,
    ledger,
    reports,
    prompt,
    cluster,
    ssh,
    voice,
  }),
);

const unknown = names.find((name) => !PARTS.has(name));
if (unknown !== undefined) {
  console.error(`There is no part "${unknown}". Choose from: ${[...PARTS.keys()].join(", ")}.`);
  process.exit(2);
}

const [load] = loadavg();
const rows: Row[] = [];
for (const [name, part] of PARTS) {
  if (names.length && !names.includes(name)) continue;
  const began = performance.now();
  try {
    rows.push(...(await part()));
    console.error(`${name}: ${Math.round((performance.now() - began) / 1000)} s`);
  } catch (error) {
    console.error(`${name} failed: ${messageOf(error)}`);
    rows.push({ measure: `The part "${name}" failed`, unit: "", ours: Number.NaN });
    process.exitCode = 1;
  }
}

console.log(`\n${table(rows)}\n`);
console.log(
  `${availableParallelism()} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB, ${type()} ${machine()},`,
  `Node ${process.versions.node}, load ${load.toFixed(1)} at the start. The platforms and the model are local emulations.`,
);
if (options.quick) console.log("This was a quick run, with too few samples to judge the targets.");
// Scripted answers that nobody waited for may still be streaming.
process.exit();
