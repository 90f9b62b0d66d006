import { describe, expect, it } from "vitest";
import { LEFT_OUT } from "../../../src/agent/context/wording.ts";
import { isPlanning } from "../../../src/agent/log/state.ts";
import { memoryLog, person, TIMEOUT } from "../support.ts";

const FILE = { path: "attachments/s/a.log", name: "a.log", mediaType: "text/plain", bytes: 3 };
const TO_FETCH = { toFetch: { at: 0, history: false, files: [] } };

function working(calls = ["deploy"]) {
  const log = memoryLog();
  const input = log.ask("ana", "Go.");
  const run = log.start();
  return { log, input, run, calls: log.turn(calls) };
}

it("skips an input whose id it has seen", () => {
  const log = memoryLog();
  log.ask("ana", "Once.", {}, { id: "same" });
  log.ask("ana", "Twice.", {}, { id: "same" });
  expect(log.state.queue.map(({ id }) => id)).toEqual(["s-1"]);
});

describe("votes", () => {
  it("count people, and never the requester of a call that needs two", () => {
    const { log, calls } = working();
    const card = log.approval(calls[0], 2);
    for (const user of ["ana", "ben", "ben"]) log.input("vote", user, { request: card.id, approve: true });
    expect(card.settlement).toBeUndefined();
    log.input("vote", "cy", { request: card.id, approve: true });
    expect(card.settlement).toMatchObject({ result: "approved", by: [person("ben"), person("cy")] });
  });

  it("need as many people as the config asked for at the click", () => {
    const { log } = working([]);
    const card = log.card({ kind: "sign-off", step: 0, name: "Deploy", text: "", needed: 1 });
    for (const user of ["ana", "ben"]) log.input("vote", user, { request: card.id, approve: true, needed: 2 });
    expect([card.settlement, card.request]).toMatchObject([undefined, { needed: 2 }]);
    log.input("vote", "cy", { request: card.id, approve: true });
    expect(card.settlement?.by).toEqual([person("ben"), person("cy")]);
  });

  it.each([
    ["at the expiry", (log) => Object.assign(log, { now: TIMEOUT })],
    ["after a stop", (log) => log.input("stop", "ana")],
  ])("do not count %s", (_, happen) => {
    const { log, calls } = working();
    const card = log.approval(calls[0]);
    happen(log);
    log.input("vote", "ben", { request: card.id, approve: true });
    expect(card.settlement).toBeUndefined();
  });
});

it("gives the model a turn's results together, in the order of its calls, and each once", () => {
  const { log, calls } = working(["first", "second"]);
  const finish = (index: number, output: string) =>
    log.record({ type: "tool.finished", call: calls[index].id, outcome: "denied", output });
  finish(1, "two");
  expect(log.state.conversation.messages.at(-1)?.role).toBe("assistant");
  finish(0, "one");
  finish(0, "again");
  expect(log.state.conversation.messages.slice(2)).toMatchObject([{ results: [{ output: "one" }, { output: "two" }] }]);
});

describe("a reply to an open question", () => {
  function asked() {
    const { log, run, calls } = working(["ask_user"]);
    const card = log.card({ kind: "question", call: calls[0].id, question: "Which?", options: [], multiple: false });
    return { log, run, card };
  }

  it("answers it only if it is the requester's", () => {
    const { log, card } = asked();
    log.ask("ben", "Mine.");
    log.ask("ana", "That one.");
    expect(card.settlement).toMatchObject({ result: "answered", text: "That one." });
    expect(log.state.queue).toMatchObject([{ requester: person("ben") }]);
  });

  it("answers it with its files, once they are fetched", () => {
    const { log, card } = asked();
    const job = log.ask("ana", "", {}, TO_FETCH);
    expect(card.settlement).toBeUndefined();
    log.input("fetched", "bot", { job, files: [FILE], problems: [] });
    expect(card.settlement?.text).toContain(FILE.path);
    expect(log.state.queue).toEqual([]);
  });

  it("does not answer one that was asked only while its files were fetched", () => {
    const { log, calls } = working(["ask_user"]);
    const job = log.ask("ana", "Also this.", {}, TO_FETCH);
    const card = log.card({ kind: "question", call: calls[0].id, question: "Which?", options: [], multiple: false });
    log.input("fetched", "bot", { job, files: [FILE], problems: [] });
    expect(card.settlement).toBeUndefined();
    expect(log.state.queue).toMatchObject([{ job: { text: "Also this.", files: [FILE] }, toFetch: undefined }]);
  });
});

it("keeps the first remark and the newest, and marks what it leaves out", () => {
  const log = memoryLog();
  for (let n = 0; n < 300; n++) log.input("remark", "ben", { text: `remark ${n}`, files: [], person: true });
  expect(log.state.pendingContext.slice(0, 3)).toEqual(["ben: remark 0", LEFT_OUT, "ben: remark 102"]);
  expect(log.state.pendingContext).toHaveLength(200);
});

it("takes no reminder for the approval of a plan", () => {
  const log = memoryLog();
  log.ask("ana", "Go.", { plan: true, output: { type: "object" } });
  const run = log.start();
  log.record({ type: "frame.told", frame: "root", text: "[A reminder.]" });
  expect(isPlanning(run)).toBe(true);
});

it("changes a notice of one topic in place, until its last", () => {
  const log = memoryLog();
  for (const [text, last] of [["one"], ["two"], ["over", true], ["again"]])
    log.input("notice", "bot", { text, topic: "a", last });
  expect(log.state.posts).toMatchObject([{ text: "over", topic: undefined }, { text: "again" }]);
});

it("drops a deleted request from the queue, and stops a run that a deleted message had joined", () => {
  const { log, run } = working([]);
  const [queued, joined] = [log.ask("ben", "Purge."), log.ask("ana", "More.")];
  log.record({ type: "run.joined", run: "s-3" });
  for (const job of [queued, joined]) log.input("deletion", "bot", { job });
  expect(log.state.runs[1]).toMatchObject({ deleted: true, end: { reason: "stopped" } });
  log.advance();
  expect(run.end?.reason).toBe("stopped");
  expect(log.state.posts.at(-1)).toMatchObject({ type: "notice", text: expect.stringContaining("deleted") });
});
