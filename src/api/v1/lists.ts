import { z } from "zod";
import { nameOfChannel, seenChannels } from "../channels.ts";
import { Cost, CostQuery, readCost } from "../cost.ts";
import type { ApiDeps } from "../deps.ts";
import { ListQuery, listRuns, listThreads, readThread } from "../lists.ts";
import { Page, PageQuery, pageByKey } from "../paging.ts";
import { ListedRun, ListedThread } from "../shapes.ts";
import { Visibility } from "../visibility.ts";
import { route } from "./route.ts";

const Channel = z.object({ id: z.string(), name: z.string().optional(), direct: z.boolean() });

export const listRoutes = (deps: ApiDeps) => [
  route(
    {
      name: "listRuns",
      method: "get",
      path: "/runs",
      summary: "Runs, by their threads' latest activity: the last 20 of each thread",
      query: ListQuery,
      result: Page.extend({ runs: z.array(ListedRun) }),
    },
    ({ caller, query }) => listRuns(deps, caller, query),
  ),
  route(
    {
      name: "listThreads",
      method: "get",
      path: "/threads",
      summary: "Threads, the latest first",
      query: ListQuery,
      result: Page.extend({ threads: z.array(ListedThread) }),
    },
    ({ caller, query }) => listThreads(deps, caller, query),
  ),
  route(
    {
      name: "readThread",
      method: "get",
      path: "/threads/:id",
      summary: "A thread and all its runs, oldest first",
      query: PageQuery,
      result: Page.extend({ ...ListedThread.shape, runs: z.array(ListedRun) }),
    },
    ({ caller, id, query }) => readThread(deps, caller, id, query),
  ),
  route(
    {
      name: "listChannels",
      method: "get",
      path: "/channels",
      summary: "The channels that the caller may see",
      query: PageQuery,
      result: Page.extend({ channels: z.array(Channel) }),
    },
    async ({ caller, query }) => {
      const { items, next } = pageByKey(await seenChannels(deps, new Visibility(deps, caller)), ({ id }) => id, query);
      const channels = await Promise.all(
        items.map(async (each) => ({ ...each, name: await nameOfChannel(deps, each) })),
      );
      return { channels, next };
    },
  ),
  route(
    {
      name: "readCost",
      method: "get",
      path: "/cost",
      summary: "Spend by day, channel, person and model, and the budgets",
      query: CostQuery,
      result: Cost,
    },
    ({ caller, query }) => readCost(deps, caller, query),
  ),
];
