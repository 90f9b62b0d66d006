import { expect, it } from "vitest";
import type { Wait } from "../../src/agent/log/wait.ts";
import { deadlineOf } from "../../src/agent/next.ts";
import { memoryLog } from "./support.ts";

const READING = { kind: "reading", timezone: "UTC", chars: 1000 } as const;

function waiting(on: Wait["on"] = READING) {
  const log = memoryLog();
  log.ask("ana", "Go.");
  const run = log.start();
  const [call] = log.turn(["read_channel"]);
  log.record(
    { type: "tool.started", call: call.id, ruling: { reason: "" } },
    { type: "call.waiting", call: call.id, on, expiresAt: 500 },
  );
  const answer = (output: string) => log.input("outcome", "bot", { call: call.id, output });
  return { log, run, call, answer };
}

it("leaves a waiting call alone after a crash, and takes its first answer, also if that is read late", () => {
  const { log, run, call, answer } = waiting();
  expect([log.advance(), call.result, deadlineOf([run])]).toEqual([[], undefined, 500]);
  answer("first");
  answer("second");
  log.now = 900;
  expect([log.advance(), call.wait?.answer?.output, deadlineOf([run])]).toEqual([
    [`execute ${call.id}`],
    "first",
    undefined,
  ]);
});

it.each([
  ["expired", READING, "time"],
  ["ok", { kind: "time" }, "time"],
  ["stopped", READING, "stop"],
] as const)("gives a waiting call the one result %s, whatever comes later", (outcome, on, ending) => {
  const { log, call, answer } = waiting(on);
  if (ending === "stop") log.input("stop", "ben");
  else log.now = 500;
  log.advance();
  answer("late");
  expect(log.advance()).not.toContain(`execute ${call.id}`);
  expect(call.result?.outcome).toBe(outcome);
  expect(log.state.conversation.messages.filter(({ role }) => role === "tool")).toHaveLength(1);
});
