import { describe, expect, it } from "vitest";
import { formatOf } from "../../src/agent/log/format.ts";
import { ROOT } from "../../src/agent/log/state.ts";
import { oneStep } from "../../src/agent/runbooks/definition.ts";
import { asSideRun, LONG_COMMAND_MS, nextSideRuns, offerToQueue } from "../../src/agent/side-runs.ts";
import { memoryLog, person } from "./support.ts";

const BUSY = { whileBusy: true };
const ruling = { reason: "" };

/** A log in which the model has just made these calls for ana. */
function afterCalls(names: string[], job = {}) {
  const log = memoryLog();
  log.ask("ana", "Ship it.", job);
  const run = log.start();
  const calls = log.turn(names);
  log.record({ type: "calls.planned", frame: ROOT, parallel: [] });
  return { log, run, calls };
}

describe("the requester's message", () => {
  it("voids partial votes, later clicks, and approved calls that have not started", () => {
    const { log, calls } = afterCalls(["migrate", "deploy", "restart"]);
    const [first, second] = [log.approval(calls[0], 2), log.approval(calls[1])];
    log.input("vote", "ben", { request: first.id, approve: true });
    log.input("vote", "ben", { request: second.id, approve: true });
    log.ask("ana", "Wrong version.", {}, BUSY);
    log.input("vote", "cy", { request: first.id, approve: true });
    expect(first.settlement?.result).toBe("withdrawn");
    expect(log.advance()).toEqual(["think root"]);
    expect(calls.map(({ result }) => result?.outcome)).toEqual(["stopped", "stopped", "stopped"]);
    expect(log.told()).toContain("Wrong version.");

    const [again] = log.turn(["deploy"]);
    expect(log.approval(again).settlement).toBeUndefined();
  });

  it("withdraws nothing in a log of format 1, and is format 2 where it may", () => {
    const { log, calls } = afterCalls(["deploy"]);
    const card = log.approval(calls[0]);
    log.ask("ana", "Wrong version.");
    expect([card.settlement, nextSideRuns(log.state).runs]).toEqual([undefined, []]);
    const input = {
      type: "job",
      id: "i",
      actor: person("ana"),
      job: { type: "message", text: "", files: [] },
      ...BUSY,
    };
    expect(formatOf({ at: 0, writer: "gateway", inputs: [input] })).toBe(2);
  });

  it("withdraws a card that opens just after it, and is read only once its files are there", () => {
    const { log, calls } = afterCalls(["deploy"]);
    const job = log.ask("ana", "See this.", {}, { ...BUSY, toFetch: { at: 0, history: false, files: [] } });
    expect(log.approval(calls[0]).settlement?.result).toBe("withdrawn");
    expect(log.advance()).toEqual([]);
    log.input("fetched", "bot", { job, files: [], problems: [] });
    expect(log.advance()).toEqual(["think root"]);
    expect(log.told()).toContain("See this.");
  });

  it("lets a running command finish, and brings a member back to the leader with what it has done", () => {
    const { log, calls } = afterCalls(["delegate"]);
    log.record(
      { type: "tool.started", call: calls[0].id, ruling },
      { type: "frame.opened", frame: "m", role: { member: "dba" }, prompt: "Migrate.", caller: calls[0].id },
    );
    const [backup, drop] = log.turn(["backup", "drop"], "m");
    log.approval(drop);
    log.record({ type: "tool.started", call: backup.id, ruling });
    log.ask("ana", "Not that table.", {}, BUSY);
    expect(log.advance(backup.id)).toEqual([]);
    expect([backup.result, drop.result?.outcome]).toEqual([undefined, "stopped"]);
    log.record({ type: "tool.finished", call: backup.id, outcome: "ok", output: "" });
    expect(log.advance()).toEqual(["think root"]);
    expect(calls[0].result?.output).toMatch(/ana wrote.*backup \{\}: ok/s);
  });

  it("gets a new plan, which needs a card of its own", () => {
    const log = memoryLog();
    log.ask("ana", "Move the logs.", { plan: true });
    const run = log.start();
    log.turn("1. Delete them.");
    log.advance();
    log.ask("ana", "Keep a copy.", {}, BUSY);
    expect(log.advance()).toEqual(["think root"]);
    expect(log.told()).toMatch(/Keep a copy\.\n\[Your plan is not approved/);
    log.turn("1. Copy them.");
    log.advance();
    log.input("vote", "ben", { request: run.cards[1].id, approve: true });
    expect(run.cards.map(({ settlement }) => settlement?.result)).toEqual(["withdrawn", "approved"]);
    expect(log.advance()).toEqual(["think root"]);
  });

  describe("in a runbook", () => {
    function atCall(signOff = false) {
      const log = memoryLog();
      const runbook = oneStep("ship", "", { tool: "deploy", with: {} });
      Object.assign(runbook.steps[0], { signOff, attempts: 3 });
      log.input("job", "ana", { job: { type: "runbook", runbooks: [runbook], inputs: {} } });
      const run = log.start();
      log.advance();
      return { log, run, call: [...log.state.calls.values()][0] };
    }

    it("ends it at the step that asked, with an offer to retry", () => {
      const { log, run, call } = atCall();
      log.approval(call);
      log.ask("ana", "Wrong version.", {}, BUSY);
      log.advance();
      expect([run.end?.reason, run.frames.size, run.cards[1].request.kind]).toEqual(["failed", 1, "offer"]);
      expect(log.state.queue).toHaveLength(1);
    });

    it("leaves a sign-off open, and gets a side run", () => {
      const { log, run, call } = atCall(true);
      log.record({ type: "tool.finished", call: call.id, outcome: "ok", output: "Shipped." });
      log.advance();
      log.ask("ana", "Who can sign?", {}, BUSY);
      expect(run.cards.map(({ request, settlement }) => [request.kind, settlement])).toEqual([["sign-off", undefined]]);
      expect(nextSideRuns(log.state)).toMatchObject({ runs: [{ job: { text: "Who can sign?" } }], from: 0 });
    });
  });
});

describe("a side run", () => {
  it("is due once a command has run for a while, for one message of each person, and not past their own plan", () => {
    const { log, calls } = afterCalls(["deploy"]);
    log.ask("cy", "Plan it.", { plan: true });
    for (const user of ["ben", "ben", "cy", "dee"]) log.ask(user, "Well?", {}, BUSY);
    expect(nextSideRuns(log.state).from).toBe(Number.POSITIVE_INFINITY);
    log.now = 500;
    log.record({ type: "tool.started", call: calls[0].id, ruling });
    const { runs, from } = nextSideRuns(log.state);
    expect([runs.map(({ requester }) => requester.name), from]).toEqual([["ben", "dee"], 500 + LONG_COMMAND_MS]);
  });

  it.each([
    ["allow", ["read"], undefined, "allow"],
    ["ask", ["read"], undefined, "deny"],
    ["allow", ["read"], "It may hold secrets.", "deny"],
    ["allow", ["read", "run"], undefined, "deny"],
    ["allow", ["note"], undefined, "deny"],
    ["allow", ["edit"], undefined, "deny"],
    ["allow", [], undefined, "deny"],
  ] as const)("turns %s of %j with the caution %s into %s", (verdict, kinds, caution, narrowed) => {
    const effect = { acts: kinds.map((kind) => ({ kind, subject: "" })), caution };
    expect(asSideRun({ verdict, reason: "" }, effect, { name: "t" }).verdict).toBe(narrowed);
  });

  it("offers to queue a request that it has no budget for, unless the main run reads that anyway", () => {
    const { run } = afterCalls([]);
    expect(offerToQueue({ ...run, side: { joins: false } }, "budget", 0)).toMatchObject([
      { request: { kind: "offer" } },
    ]);
    expect(offerToQueue({ ...run, side: { joins: true } }, "budget", 0)).toEqual([]);
    expect(offerToQueue({ ...run, side: { joins: false } }, "completed", 0)).toEqual([]);
  });
});
