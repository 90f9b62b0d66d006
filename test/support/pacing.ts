import { onTestFinished } from "vitest";
import { LIMITS } from "../../src/adapters/slack/limits.ts";

/** Slack takes one post a second in a channel. A story that is not about that, and runs in this process, need not wait. */
export function liftSlackPacing(): void {
  const { rates, frameMs } = LIMITS;
  Object.assign(LIMITS, { rates: () => [], frameMs: 50 });
  onTestFinished(() => void Object.assign(LIMITS, { rates, frameMs }));
}
