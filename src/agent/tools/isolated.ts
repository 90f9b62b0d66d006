import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { KeyedMutex } from "../../base/async.ts";
import { untilAborted, withDeadline } from "../../base/deadline.ts";

const TIMEOUT_MS = 60_000;
const HEAP_MB = 512;
const MOST_THREADS = 3;

type Job<Input> = (input: Input, load: NodeJS.Require) => Promise<string>;

const lanes = new KeyedMutex();
let started = 0;

/**
 * Runs a parser on a thread of its own, so that a pathological document costs bounded time and memory and never holds
 * up the bot. `job` travels as source text: it may use only its arguments, and may declare no named function.
 */
export function isolated<Input>(job: Job<Input>, input: Input, signal: AbortSignal): Promise<string> {
  const lane = String(started++ % MOST_THREADS);
  return withDeadline(signal, TIMEOUT_MS, (bounded) =>
    untilAborted(
      lanes.run(() => inWorker(job, input, bounded), lane),
      bounded,
    ),
  );
}

async function inWorker<Input>(job: Job<Input>, input: Input, signal: AbortSignal): Promise<string> {
  signal.throwIfAborted();
  const source = `
    const { parentPort, workerData: { input, from } } = require("node:worker_threads");
    (${job})(input, require("node:module").createRequire(from)).then((text) => parentPort.postMessage(text));`;
  const worker = new Worker(source, {
    eval: true,
    execArgv: [],
    workerData: { input, from: import.meta.url },
    resourceLimits: { maxOldGenerationSizeMb: HEAP_MB },
  });
  try {
    const [text] = await once(worker, "message", { signal });
    return String(text);
  } finally {
    worker.on("error", () => {});
    await worker.terminate();
  }
}
