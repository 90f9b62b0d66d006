import { pino } from "pino";
import { expect, it, onTestFinished, vi } from "vitest";
import { Listeners } from "../../src/scheduler/listeners.ts";
import { SessionBus } from "../../src/sessions/bus.ts";

it("tells a follower of each hint for its session, and on an interval, until it stops following", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const listeners = new Listeners(pino({ enabled: false }));
  const sessionBus = new SessionBus({
    publish: (topic, message) => listeners.emit(topic, message),
    subscribe: async (topic, listener) => listeners.add(topic, listener),
  });
  await sessionBus.start();
  const onChange = vi.fn();
  const unfollow = sessionBus.follow("ours", onChange);

  for (const session of ["ours", "another"]) sessionBus.announce({ type: "changed", session });
  expect(onChange).toHaveBeenCalledTimes(1);
  vi.advanceTimersToNextTimer();
  expect(onChange).toHaveBeenCalledTimes(2);

  unfollow();
  sessionBus.announce({ type: "changed", session: "ours" });
  expect([onChange.mock.calls.length, vi.getTimerCount()]).toEqual([2, 0]);
});
