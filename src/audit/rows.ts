import type { Recorded } from "./trail.ts";

/** A record as it is exported. Every key is always there, because the first row's keys are a CSV's columns. */
export function rowOf(record: Recorded) {
  return {
    at: new Date(record.at).toISOString(),
    kind: record.kind,
    channel: record.channel,
    thread: record.thread,
    run: record.run,
    requester: record.requester,
    member: record.member ?? null,
    tool: record.subject,
    call: record.call ?? null,
    args: record.args ?? null,
    by: record.by,
    rule: record.rule ?? null,
    reason: record.reason ?? null,
    refused: record.refused ?? [],
    outcome: record.outcome,
    durationMs: record.durationMs ?? null,
    hash: record.hash,
  };
}

export const csvRowOf = (row: ReturnType<typeof rowOf>) => ({
  ...row,
  by: row.by.join("; "),
  refused: row.refused.join("; "),
});
