import { z } from "zod";
import { Ending } from "../agent/log/events.ts";
import { toDollars } from "../base/money.ts";
import { ListPosition } from "../sessions/index/listing.ts";
import { type RunSummary, type Summary, summarise, summariseRun } from "../sessions/index/summary.ts";
import type { Caller } from "./caller.ts";
import { seenAmong, seenChannels } from "./channels.ts";
import type { ApiDeps } from "./deps.ts";
import { cursorOf, PageQuery, pageOf, positionOf } from "./paging.ts";
import { notFound } from "./problem.ts";
import { listedRunOf, whereOf } from "./runs/read.ts";
import { type ListedThread, RunStatus, timeOf } from "./shapes.ts";
import { Visibility } from "./visibility.ts";

/** A page looks at so many threads, and is short if too few of them may be shown. */
const MOST_LOOKED_AT = 500;

const Text = z.string().trim().max(400).optional();

export const ListQuery = PageQuery.extend({
  query: Text.describe("Words that the thread must all have. The first 12 count."),
  channel: Text,
  requester: Text.describe("The id of somebody who asked for a run."),
  status: RunStatus.optional(),
});
type ListQuery = z.infer<typeof ListQuery>;

/** The thread at which a page starts, and how many of its items the page before has shown. */
const Cursor = z.tuple([ListPosition, z.number().int().min(0)]);

/** One page of the items of the threads that the caller may see, the latest thread first. */
async function listBy<Item>(
  deps: ApiDeps,
  caller: Caller,
  { query, channel, requester, status, limit, cursor }: ListQuery,
  itemsOf: (summary: Summary, runs: RunSummary[]) => Item[],
) {
  const { index } = deps;
  const visibility = new Visibility(deps, caller);
  const [from, shown = 0] = positionOf(cursor, Cursor) ?? [];
  const ending = Ending.safeParse(status).data;
  await index.caughtUp();
  const channels = await (channel ? seenAmong(deps, visibility, [channel]) : seenChannels(deps, visibility));
  const listed = index.latest({
    channels: channels.map(({ id }) => id),
    query,
    requester: caller.kind === "token" ? caller.id : requester || undefined,
    ending,
    among: status && !ending ? await index.unfinished() : undefined,
    from,
    most: MOST_LOOKED_AT + 1,
  });
  const isWanted = (run: RunSummary) =>
    visibility.counts(run.requester) &&
    (!requester || run.requester.id === requester) &&
    (!status || run.status === status);

  const items: Item[] = [];
  let [lookedAt, next]: [number, string?] = [0];
  for await (const { position, summary } of listed) {
    if (items.length === limit || ++lookedAt > MOST_LOOKED_AT) {
      next = cursorOf([position, 0]);
      break;
    }
    const skipped = String(position) === String(from) ? shown : 0;
    const own = summary ? itemsOf(summary, summary.runs.filter(isWanted)).slice(skipped) : [];
    if (!summary || !own.length || !(await visibility.maySee(summary))) continue;
    const room = limit - items.length;
    items.push(...own.slice(0, room));
    if (own.length <= room) continue;
    next = cursorOf([position, skipped + room]);
    break;
  }
  return { items, next, incomplete: visibility.unchecked || (await index.isBuilding()) || undefined };
}

/** Of a long thread it gives the latest runs, and `readThread` gives the rest. */
export async function listRuns(deps: ApiDeps, caller: Caller, query: ListQuery) {
  const { items, ...page } = await listBy(deps, caller, query, (summary, runs) =>
    runs.toSorted((a, b) => b.queuedAt - a.queuedAt).map((run) => listedRunOf(run, whereOf(summary.session, summary))),
  );
  return { runs: items, ...page };
}

/** A token is told only of its own runs. */
function listedThreadOf(caller: Caller, summary: Summary, runs: RunSummary[]): ListedThread {
  const { thread: id, ...where } = whereOf(summary.session, summary);
  const whole = caller.kind === "person";
  return {
    id,
    ...where,
    title: summary.title,
    startedAt: timeOf(summary.startedAt),
    lastAt: timeOf(summary.lastAt),
    runCount: whole ? summary.runCount : runs.length,
    usd: toDollars(whole ? summary.cost : runs.reduce((sum, { cost }) => sum + cost, 0)),
  };
}

export async function listThreads(deps: ApiDeps, caller: Caller, query: ListQuery) {
  const needsRun = caller.kind === "token" || query.status || query.requester;
  const { items, ...page } = await listBy(deps, caller, query, (summary, runs) =>
    needsRun && !runs.length ? [] : [listedThreadOf(caller, summary, runs)],
  );
  return { threads: items, ...page };
}

/** A thread with a page of all its runs, oldest first. */
export async function readThread(deps: ApiDeps, caller: Caller, id: string, query: PageQuery) {
  const visibility = new Visibility(deps, caller);
  const session = await deps.sessions.open(id);
  if (!session || !(await visibility.maySeeSession(session))) throw notFound("thread");
  const summary = summarise(session, await deps.index.summaries.get(id));
  const runs = session.state.runs
    .filter(({ requester, joinedTo }) => !joinedTo && visibility.counts(requester))
    .map((run) => summariseRun(run, summary.deleted));
  const { items, next } = pageOf(runs, query);
  const where = whereOf(id, summary);
  return { ...listedThreadOf(caller, summary, runs), runs: items.map((run) => listedRunOf(run, where)), next };
}
