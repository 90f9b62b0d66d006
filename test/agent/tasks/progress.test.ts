import { expect, it, onTestFinished, vi } from "vitest";
import { ProgressRecorder } from "../../../src/agent/tasks/progress.ts";
import { createRedactor } from "../../../src/base/redact.ts";

function recording() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const outputs: string[] = [];
  const commit = async (decide) => outputs.length < outputs.push(...decide().map(({ output }) => output));
  const recorder = new ProgressRecorder({ journal: { commit }, redactor: createRedactor([]) }, { id: "c" }, false);
  return { recorder, outputs };
}

it("adds nothing to the log for a quick command", async () => {
  const { recorder, outputs } = recording();
  recorder.push("done\n");
  await vi.advanceTimersByTimeAsync(100);
  recorder.stop();
  await vi.advanceTimersByTimeAsync(60_000);
  expect(outputs).toEqual([]);
});

it("bounds the entries of a command that prints for an hour, and records a line after a silence at once", async () => {
  const { recorder, outputs } = recording();
  for (let second = 0; second < 3600; second++) {
    recorder.push(`${second}\n`);
    await vi.advanceTimersByTimeAsync(1000);
  }
  expect(outputs.length).toBeGreaterThan(250);
  expect(outputs.length).toBeLessThan(350);
  await vi.advanceTimersByTimeAsync(120_000);
  recorder.push("rolled out\n");
  await vi.advanceTimersByTimeAsync(1);
  expect(outputs.at(-1)).toMatch(/3599\nrolled out$/);
});
