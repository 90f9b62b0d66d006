import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { withDeadline } from "./deadline.ts";

const TIMEOUT_MS = 60_000;
const HEAP_MB = 512;

/**
 * Runs a parser on a thread of its own, so that a pathological document costs bounded time and memory and never holds
 * up the bot. `job` travels as source text: it may use only its arguments, and may declare no named function.
 */
export async function isolated<Input>(
  job: (input: Input, load: NodeJS.Require) => Promise<string>,
  input: Input,
  signal: AbortSignal,
): Promise<string> {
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
    const [text] = await withDeadline(signal, TIMEOUT_MS, (bounded) => once(worker, "message", { signal: bounded }));
    return String(text);
  } finally {
    worker.on("error", () => {});
    await worker.terminate();
  }
}
