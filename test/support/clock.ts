import { onTestFinished, vi } from "vitest";

/** Sets this process's date, which then runs on, until the test ends. Timers stay real. */
export function setDate(now: number): void {
  vi.useFakeTimers({ toFake: ["Date"], now, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}

/** Until the test ends, timers of this kind fire only when it calls `vi.advanceTimersByTime`. */
export function fakeTimers(kind: "Timeout" | "Interval"): void {
  vi.useFakeTimers({ toFake: [`set${kind}`, `clear${kind}`] });
  onTestFinished(() => void vi.useRealTimers());
}
