import assert from "node:assert/strict";
import type { State } from "../../src/agent/log/state.ts";
import type { FreezeChange } from "../../src/agent/permissions/freeze.ts";
import { AuditTrail } from "../../src/audit/trail.ts";
import { APPROVERS, GATE, PURGERS, type World } from "./world.ts";

/** It goes by who had clicked, and by the config of the process that made the call. */
export function rightPeopleDecide({ effects }: World, { state }: { state: State }): void {
  for (const { tool, call, approvers, config } of effects) {
    const requester = state.calls.get(call)?.run.requester.id.split(":")[1];
    if (!requester) continue;
    const isPassed = PURGERS.some((name) => approvers.has(name) && name !== requester);
    assert(tool !== "purge" || isPassed, `effect without the tool's own approvers: ${call}`);
    const isGated = config.gated && GATE.tools.includes(tool);
    assert(!isGated || approvers.has(GATE.approver), `effect without the gate's approver: ${call}`);
  }
}

/** The disk keeps its keys in the order of their writing, which tells whether a freeze or an intent came first. */
export async function freezesHold({ disk, effects, deliveries }: World): Promise<void> {
  const written = [...disk.data];
  const changes = written.flatMap(([key, json], order) =>
    key.startsWith("freeze:") ? { ...(JSON.parse(json) as FreezeChange), order } : [],
  );
  for (const { tool, call, at } of effects) {
    if (tool === "look" || tool === "rollback") continue;
    const intent = written.findIndex(([, json]) => json.includes(`"type":"tool.started","call":"${call}"`));
    const last = changes.findLast(({ order }) => order < intent);
    const end = Math.min(last?.until ?? at + 1, changes.find(({ order }) => order > intent)?.at ?? at + 1);
    assert(last?.type !== "freeze" || end <= at, `effect during a freeze: ${call}`);
  }

  for (const { by } of changes) assert(APPROVERS.includes(by.name), `freeze by someone who may not: ${by.id}`);
  for (const { event, outcome } of deliveries) {
    if (event.type !== "command" || !outcome?.notice?.join().includes("In every channel I refuse")) continue;
    const stored = changes.filter(({ id }) => id.endsWith(`:${event.id}`) && !id.startsWith("expiry"));
    assert.equal(stored.length, 1, `freeze not stored once: ${event.id}`);
  }

  const audited: number[] = [];
  for await (const { subject, at } of new AuditTrail(disk.open()).records())
    if (subject.endsWith("freeze")) audited.push(at);
  assert.deepEqual(
    audited,
    changes.map(({ at }) => at),
    "not each freeze audited once",
  );
}
