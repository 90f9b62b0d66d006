import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { OpenRequest } from "../../../src/agent/tools/mcp/open-requests.ts";
import { pause } from "../../../src/base/async.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("the time that people take over a form counts against neither limit", async () => {
  const request = new OpenRequest(undefined, 1000, 1500);
  await vi.advanceTimersByTimeAsync(900);
  void request.whilePaused(() => pause(60_000));
  request.restartTimeout();
  await vi.advanceTimersByTimeAsync(60_500);
  expect(request.overdue).toBeUndefined();
  await vi.advanceTimersByTimeAsync(200);
  expect(request.overdue).toBe("maxDuration");
});

test("a server that goes silent after a form times out", async () => {
  const request = new OpenRequest(undefined, 1000, 60_000);
  void request.whilePaused(() => pause(5000));
  await vi.advanceTimersByTimeAsync(5900);
  expect(request.overdue).toBeUndefined();
  await vi.advanceTimersByTimeAsync(200);
  expect(request.overdue).toBe("timeout");
});
