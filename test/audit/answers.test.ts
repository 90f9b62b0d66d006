import { expect, test } from "vitest";
import { fold } from "../../src/agent/log/fold.ts";
import { emptyState } from "../../src/agent/log/state.ts";
import { auditablesOf } from "../../src/audit/records.ts";
import { AuditTrail } from "../../src/audit/trail.ts";
import { openStore } from "../../src/store/open.ts";
import { all, closing, tempFolder } from "../store/support.ts";

const person = (name: string) => ({ id: `slack:${name}`, name });
const JOB = { type: "message", text: "go", files: [] };
const QUESTION = { kind: "question", question: "Which?", options: ["A", "B"], multiple: true };
const OFFER = { kind: "offer", text: "Step 1 failed.", options: [{ label: "Retry", job: JOB }] };

/** The records of a session in which ana's run opens one card, which then gets these clicks. */
function auditablesAfter(request, clicks) {
  const state = emptyState("s");
  fold(state, { at: 1, writer: "w", inputs: [{ type: "job", id: "j", actor: person("ana"), job: JOB }] });
  const [run] = state.queue;
  const card = { id: "card", request, run, approvers: [], refusals: [] };
  state.cards.set(card.id, card);
  state.active = run;
  return clicks.flatMap(([name, click], i) => {
    const entry = { at: 2, writer: "w", inputs: [{ id: `c${i}`, request: card.id, actor: person(name), ...click }] };
    fold(state, entry);
    return auditablesOf(entry, i + 1, state);
  });
}

test.each([
  [
    QUESTION,
    { choices: [0, 1], text: "and C" },
    { subject: "question", args: { question: "Which?" }, reason: "A, B, and C" },
  ],
  [OFFER, { choices: [0], requester: person("ana") }, { subject: "offer", reason: "Retry" }],
])("an answer names who gave it, and a late one is refused: %#", (request, answer, expected) => {
  const clicks = ["bob", "eve"].map((name) => [name, { type: "answer", ...answer }]);
  expect(auditablesAfter(request, clicks).map(({ record }) => record)).toMatchObject([
    { ...expected, kind: "vote", outcome: "answered", requester: "ana (slack:ana)", by: ["bob (slack:bob)"] },
    { kind: "refused", outcome: "answer refused", by: ["eve (slack:eve)"] },
  ]);
});

test("catching up a session that an older release audited without answers neither doubles nor shifts its records", async () => {
  const trail = new AuditTrail(closing(await openStore({ dataDir: tempFolder() })));
  const answer = { type: "answer", choices: [0] };
  const refusal = { type: "refusal", action: "answer", reason: "Not allowed." };
  const auditables = auditablesAfter(QUESTION, [
    ["bob", answer],
    ["mal", refusal],
    ["eve", answer],
  ]);
  const session = { id: "s", place: { channel: "slack:C1", thread: "1" } };
  await trail.catchUp({ ...session, auditables: [auditables[1]] });
  const before = await all(trail.records());
  for (const _ of [1, 2]) await trail.catchUp({ ...session, auditables });
  expect(await all(trail.records())).toEqual([...before, expect.objectContaining({ by: ["eve (slack:eve)"] })]);
  expect(await trail.verify()).toMatchObject({ intact: true, records: 2 });
});
