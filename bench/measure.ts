import { parseArgs } from "node:util";
import type { Shown } from "../test/support/platform.ts";

export const { values: options, positionals: names } = parseArgs({
  options: { quick: { type: "boolean" }, profile: { type: "string" } },
  allowPositionals: true,
});

/** A tenth of it with --quick. */
export const scaled = (size: number) => (options.quick ? size / 10 : size);

export const count = (number: number) => number.toLocaleString("en-US");

export const percentile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];

export const median = (values: number[]) => percentile(values, 0.5);

export const shownAt = (message: Shown | undefined, text: string) =>
  message?.history.find((state) => state.text.includes(text))?.at ?? Number.POSITIVE_INFINITY;

/** Does `work` so many times, `atOnce` at a time. */
export async function repeat<T>(times: number, work: (index: number) => Promise<T>, atOnce = 1): Promise<T[]> {
  const results: T[] = [];
  let next = 0;
  const lane = async () => {
    while (next < times) results.push(await work(next++));
  };
  await Promise.all(Array.from({ length: atOnce }, lane));
  return results;
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}
