import { z } from "zod";
import { sessionIdOf } from "../../agent/log/state.ts";
import { BLOCK } from "../../audit/blocks.ts";
import { matcherOf, peopleIn, rangeMatcherOf } from "../../audit/filter.ts";
import { parsePerson } from "../../audit/people.ts";
import { rowOf } from "../../audit/rows.ts";
import type { Recorded } from "../../audit/trail.ts";
import { SetupError } from "../../base/errors.ts";
import { platformOf } from "../../base/place.ts";
import type { Summary } from "../../sessions/index/summary.ts";
import type { Caller } from "../caller.ts";
import { approvesForBot, sourceOf } from "../channels.ts";
import type { ApiDeps } from "../deps.ts";
import { cursorOf, type PageQuery, positionOf } from "../paging.ts";
import { Problem } from "../problem.ts";
import { Visibility } from "../visibility.ts";

/** A page looks at so many of the trail's entries, and is short if too few of them fit. */
const MOST_LOOKED_AT = 1000;

const Text = z.string().trim().max(400).optional();
const TIMES = "such as 2026-11-05 14:30, 24h or yesterday.";

export const AuditFilter = z.strictObject({
  channel: Text,
  user: Text.describe("The id or name of somebody who asked, decided or was refused."),
  since: Text.describe(`A time ${TIMES}`),
  until: Text.describe(`A time ${TIMES}`),
  tool: Text,
  outcome: Text,
  run: Text,
});
type AuditFilter = z.infer<typeof AuditFilter>;

/** The entry at which a page starts, and how many of its records the page before has looked at. */
const Cursor = z.tuple([z.number().int().min(0), z.number().int().min(0)]);

/** Picks the records that fit a filter and that a caller may see. */
class AuditReader {
  readonly visibility: Visibility;
  readonly inRange: ReturnType<typeof rangeMatcherOf>;
  readonly #matches: (record: Recorded) => boolean;
  #approves: Promise<boolean> | undefined;

  constructor(
    private readonly deps: ApiDeps,
    caller: Caller,
    given: AuditFilter,
  ) {
    this.visibility = new Visibility(deps, caller);
    const filter: AuditFilter = Object.fromEntries(Object.entries(given).filter(([, value]) => value));
    const { tool, outcome, run } = filter;
    const [{ timezone }, now] = [deps.config(), Date.now()];
    try {
      const matches = matcherOf(filter, timezone, now);
      this.inRange = rangeMatcherOf(filter, timezone, now);
      this.#matches = (record) =>
        (!tool || record.subject === tool) &&
        (!outcome || record.outcome === outcome) &&
        (!run || record.run === run) &&
        matches(record);
    } catch (error) {
      throw error instanceof SetupError ? new Problem(400, error.message) : error;
    }
  }

  /** Undefined for a record that is left out. */
  async row(record: Recorded) {
    const { visibility, deps } = this;
    if (!this.#matches(record) || !visibility.counts(parsePerson(record.requester))) return undefined;
    // A record of no run is about the whole bot, as a freeze is.
    if (!record.run) return (await this.#approvesForBot()) ? rowOf(record) : undefined;
    if (!(await visibility.maySee(await sourceOf(deps, record.channel)))) return undefined;
    const summary = await deps.index.summaries.get(sessionIdOf(record.run));
    return (await this.#maySeeThread(record, summary))
      ? { ...rowOf(record), channelName: summary?.channelName }
      : undefined;
  }

  async #maySeeThread(record: Recorded, summary: Summary | undefined): Promise<boolean> {
    const { visibility, deps } = this;
    const { channel, thread } = record;
    const hasPrivateThreads = deps.gateway.pacedAdapters.get(platformOf(channel))?.adapter.isPrivate !== undefined;
    if (!hasPrivateThreads || visibility.caller.kind === "token") return true;
    if (summary) return visibility.maySee(summary);
    // The trail outlives a thread, and once the platform has deleted that too, nothing says who could read it.
    const tookPart = peopleIn(record).some(({ id }) => id === visibility.caller.id);
    return tookPart || ((await this.#approvesForBot()) && visibility.maySee({ channel, thread, privacy: "unknown" }));
  }

  #approvesForBot(): Promise<boolean> {
    this.#approves ??= approvesForBot(this.deps, this.visibility);
    return this.#approves;
  }
}

/** One page, the latest entry first. */
export async function listAudit(deps: ApiDeps, caller: Caller, { limit, cursor, ...filter }: AuditFilter & PageQuery) {
  const reader = new AuditReader(deps, caller, filter);
  const [from, passed = 0] = positionOf(cursor, Cursor) ?? [];
  const records: NonNullable<Awaited<ReturnType<AuditReader["row"]>>>[] = [];
  // A search by time starts with a whole block, or two, that may all be later.
  const most = MOST_LOOKED_AT + (filter.until ? 2 * BLOCK : 0);
  let [lookedAt, damaged] = [0, false];
  const page = (next?: [number, number]) => ({
    records,
    next: next && cursorOf(next),
    incomplete: damaged || reader.visibility.unchecked || undefined,
  });
  for await (const { position, recorded } of deps.audit.backwards(from, reader.inRange)) {
    if (++lookedAt > most) return page([position, 0]);
    damaged ||= !recorded;
    for (const [offset, record] of (recorded ?? []).toReversed().entries()) {
      if (position === from && offset < passed) continue;
      if (records.length === limit) return page([position, offset]);
      const row = await reader.row(record);
      if (row) records.push(row);
    }
  }
  return page();
}

/** All that fits, oldest first. It throws at the end if it had to leave something out, so that no export passes for whole. */
export function exportAudit(
  deps: ApiDeps,
  caller: Caller,
  filter: AuditFilter,
): AsyncIterable<ReturnType<typeof rowOf>> {
  const reader = new AuditReader(deps, caller, filter);
  return (async function* () {
    for await (const record of deps.audit.records(reader.inRange)) if (await reader.row(record)) yield rowOf(record);
    if (reader.visibility.unchecked) throw new Error("The export lacks records, because a look-up of rights failed.");
  })();
}
