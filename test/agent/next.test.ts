import { describe, expect, it } from "vitest";
import { withinLimits } from "../../src/agent/batch-limits.ts";
import { isPlanning } from "../../src/agent/log/state.ts";
import { expiredOffers } from "../../src/agent/next.ts";
import { oneStep } from "../../src/agent/runbooks/definition.ts";
import { memoryLog, person, TIMEOUT } from "./support.ts";

const ruling = { reason: "" };

function started(job = {}, terms = {}) {
  const log = memoryLog();
  const input = log.ask("ana", "Go.", job);
  return { log, input, run: log.start(terms) };
}

it("takes a turn from the model, through a card and a call, to its end", () => {
  const { log, run } = started();
  expect(log.advance()).toEqual(["think root"]);
  const [call] = log.turn(["deploy"]);
  expect(log.advance()).toEqual([`execute ${call.id}`]);
  const card = log.approval(call);
  expect(log.advance()).toEqual([]);
  log.input("vote", "ben", { request: card.id, approve: true });
  expect(log.advance()).toEqual([`execute ${call.id}`]);
  log.record({ type: "tool.started", call: call.id, ruling });
  expect(log.advance(call.id)).toEqual([]);
  log.record({ type: "tool.finished", call: call.id, outcome: "ok", output: "" });
  expect(log.advance()).toEqual(["think root"]);
  log.turn("Done.");
  log.advance();
  expect(run.end?.reason).toBe("completed");
});

it("never starts again a call that began and left no result", () => {
  const { log } = started();
  const [call] = log.turn(["deploy"]);
  log.record({ type: "tool.started", call: call.id, ruling });
  expect(log.advance()).toEqual(["think root"]);
  expect(call.result?.outcome).toBe("unknown");
});

it.each([
  ["expired", (log) => Object.assign(log, { now: TIMEOUT })],
  ["stopped", (log) => log.input("stop", "ben")],
  ["denied", (log) => log.input("vote", "ben", { request: "s-c1", approve: false })],
])("gives a call that waits on a card the result %s", (outcome, happen) => {
  const { log } = started();
  const [call] = log.turn(["deploy"]);
  log.approval(call);
  happen(log);
  expect(log.advance()).not.toContain(`execute ${call.id}`);
  expect(call.result?.outcome).toBe(outcome);
});

it("lets a command run to its end when its request is deleted, and starts nothing after it", () => {
  const { log, input, run } = started();
  const [first, second] = log.turn(["deploy", "restart"]);
  log.record({ type: "calls.planned", frame: "root", parallel: [] }, { type: "tool.started", call: first.id, ruling });
  log.input("deletion", "bot", { job: input });
  expect([log.advance(first.id), run.halt]).toEqual([[], undefined]);
  log.record({ type: "tool.finished", call: first.id, outcome: "ok", output: "" });
  log.advance();
  expect([first.result?.outcome, second.result?.outcome, run.end?.reason]).toEqual(["ok", "stopped", "stopped"]);
});

describe("a queued message", () => {
  it("joins the run only if it is the requester's, and fetched", () => {
    const { log } = started();
    log.ask("ben", "Not mine.");
    const job = log.ask("ana", "With a file.", {}, { toFetch: { at: 0, history: false, files: [] } });
    log.advance();
    expect(log.told()).toBe("ana: Go.");
    log.input("fetched", "bot", { job, files: [], problems: [] });
    log.advance();
    expect(log.told()).toBe("ana: Go.\nana: With a file.");
  });

  it("stays behind its author's /plan, and joins that", () => {
    const { log } = started();
    log.ask("ana", "Move the logs.", { plan: true });
    log.ask("ana", "And delete the old ones.");
    log.advance();
    expect(log.told()).not.toContain("delete");
    log.turn("Done.");
    log.advance();
    const plan = log.start();
    log.advance();
    expect([log.told().includes("delete"), isPlanning(plan)]).toEqual([true, true]);
  });
});

describe("a plan", () => {
  it("needs its card also where the run must give structured output", () => {
    const { log, run } = started({ plan: true, output: { type: "object" } });
    log.turn("1. Restart.");
    expect([log.advance(), isPlanning(run)]).toEqual([[], true]);
    log.input("vote", "ben", { request: run.cards[0].id, approve: true });
    expect([log.advance(), isPlanning(run)]).toEqual([["think root"], false]);
  });

  it.each([
    [1, true],
    [2, undefined],
  ])("that needs two of %i other approvers has unreachable: %s", (otherApprovers, unreachable) => {
    const { log, run } = started({ plan: true }, { approvals: 2, otherApprovers });
    log.turn("1. Restart.");
    log.advance();
    expect((run.cards[0].request as { unreachable?: boolean }).unreachable).toBe(unreachable);
  });
});

describe("limits", () => {
  it("refuse a turn's calls past 100, and run 8 at once", () => {
    const { log } = started();
    const calls = log.turn(Array(103).fill("grep"));
    log.record({ type: "calls.planned", frame: "root", parallel: calls.map(({ id }) => id) });
    expect(log.advance()).toHaveLength(8);
    expect(log.advance(...calls.slice(0, 5).map(({ id }) => id))).toHaveLength(3);
    expect(calls.filter(({ result }) => result?.output.includes("100 calls"))).toEqual(calls.slice(100));
  });

  it("refuse a run's 51st delegation", () => {
    const { log } = started();
    const calls = log.turn(Array(51).fill("delegate"));
    for (const call of calls)
      log.record(
        withinLimits(call, { type: "frame.opened", frame: `${call.id}-f`, role: {}, prompt: "", caller: call.id }),
      );
    expect(calls.filter(({ member }) => member)).toHaveLength(50);
    expect(calls[50].result?.output).toContain("delegate 50 times");
  });
});

describe("a failed step", () => {
  function failed() {
    const log = memoryLog();
    const runbook = oneStep("drill", "", { tool: "deploy", rollback: { tool: "undo" } });
    log.input("job", "ana", { job: { type: "runbook", runbooks: [runbook], inputs: {} } });
    /** Runs the first queued run, whose one call is denied, and gives its offer. */
    const deny = () => {
      const run = log.start();
      const call = log.advance()[0].split(" ")[1];
      log.record({ type: "tool.finished", call, outcome: "denied", output: "No." });
      log.advance();
      return run.cards[0];
    };
    return { log, deny, offer: deny() };
  }

  it("offers Retry until the approval timeout", () => {
    const { log, offer } = failed();
    expect(expiredOffers(log.state, TIMEOUT - 1)).toEqual([]);
    log.record(...expiredOffers(log.state, TIMEOUT));
    expect(offer.settlement?.result).toBe("expired");
  });

  it("offers its own Retry again after a rollback that was denied", () => {
    const { log, deny, offer } = failed();
    log.input("answer", "ben", { request: offer.id, choices: [1], requester: person("ana") });
    log.input("answer", "ben", { request: deny().id, choices: [0], requester: person("ana") });
    expect(log.state.queue).toMatchObject([{ requester: person("ana"), job: { runbooks: [{ name: "drill" }] } }]);
  });
});
