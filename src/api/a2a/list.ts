import type { ListTasksRequest, ListTasksResponse, TaskState } from "@a2a-js/sdk";
import { Ending } from "../../agent/log/events.ts";
import type { Summary } from "../../sessions/index/summary.ts";
import type { TokenCaller } from "../caller.ts";
import type { ApiDeps } from "../deps.ts";
import { pageByKey } from "../paging.ts";
import { findRun } from "../runs/read.ts";
import { STATE_AFTER, standingOf, taskOf } from "./task.ts";

const MOST_CONTEXTS = 1000;

interface Listed {
  id: string;
  state: TaskState;
  at: number;
}

async function fromLog({ sessions }: ApiDeps, caller: TokenCaller, id: string): Promise<Listed[]> {
  const session = await sessions.open(id);
  if (!session || !caller.channels.includes(session.place.channel)) return [];
  const own = session.state.runs.filter(({ requester, joinedTo }) => requester.id === caller.id && !joinedTo);
  return own.map((run) => ({ id: run.id, ...standingOf(run) }));
}

/** Undefined unless the summary holds all of the thread's runs, and the caller's have ended. */
function fromSummary(caller: TokenCaller, { runs, runCount }: Summary): Listed[] | undefined {
  const own = runs.filter(({ requester }) => requester.id === caller.id);
  const ended = own.flatMap(({ id, status, endedAt }) =>
    endedAt === undefined ? [] : { id, state: STATE_AFTER[Ending.parse(status)], at: endedAt },
  );
  return runs.length === runCount && ended.length === own.length ? ended : undefined;
}

async function inLatestContexts(deps: ApiDeps, caller: TokenCaller): Promise<Listed[]> {
  await deps.index.caughtUp();
  const all: Listed[] = [];
  const latest = deps.index.latest({ channels: caller.channels, requester: caller.id, most: MOST_CONTEXTS });
  for await (const { summary } of latest) {
    if (summary) all.push(...(fromSummary(caller, summary) ?? (await fromLog(deps, caller, summary.session))));
  }
  return all;
}

const latestFirst = ({ at, id }: Listed) => `${Number.MAX_SAFE_INTEGER - at} ${id}`;

/** The caller's tasks, by their last change of status. */
export async function listTasks(
  deps: ApiDeps,
  caller: TokenCaller,
  query: ListTasksRequest,
): Promise<ListTasksResponse> {
  const { contextId, status, statusTimestampAfter, pageSize = 50, pageToken, historyLength, includeArtifacts } = query;
  const since = statusTimestampAfter ? Date.parse(statusTimestampAfter) : 0;
  const all = await (contextId ? fromLog(deps, caller, contextId) : inLatestContexts(deps, caller));
  const fitting = all.filter(({ state, at }) => (!status || state === status) && at >= since);
  const { items, next = "" } = pageByKey(fitting, latestFirst, { limit: pageSize, cursor: pageToken });
  const describe = async ({ id }: Listed) => {
    const task = taskOf(await findRun(deps, caller, id), historyLength);
    return includeArtifacts ? task : { ...task, artifacts: [] };
  };
  return { tasks: await Promise.all(items.map(describe)), nextPageToken: next, pageSize, totalSize: fitting.length };
}
