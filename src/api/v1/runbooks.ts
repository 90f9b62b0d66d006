import { z } from "zod";
import { type Caller, requirePerson } from "../caller.ts";
import type { ApiDeps } from "../deps.ts";
import { Page, PageQuery } from "../paging.ts";
import { changeRunbook, type RunbookChange } from "../runbooks/change.ts";
import { checkRunbook, listRunbooks, RunbookDetail, readRunbookDetail } from "../runbooks/read.ts";
import { route } from "./route.ts";

const Name = z.string().max(200);
const Source = z.string().max(100_000).describe("The runbook's YAML.");
const Version = z
  .string()
  .max(100)
  .optional()
  .describe("The `version` that you read. If it has changed since, you get 409.");

export function runbookRoutes(deps: ApiDeps) {
  const peopleOnly = "write runbooks";
  const change = (caller: Caller, what: RunbookChange) => changeRunbook(deps, requirePerson(caller, peopleOnly), what);
  const one = { path: "/runbooks/:id", result: RunbookDetail };
  return [
    route(
      {
        name: "listRunbooks",
        method: "get",
        path: "/runbooks",
        summary: "The runbooks that can run in the caller's channels",
        query: PageQuery,
        result: Page.extend({ runbooks: z.array(RunbookDetail) }),
      },
      ({ caller, query }) => listRunbooks(deps, caller, query),
    ),
    route(
      {
        name: "checkRunbook",
        method: "post",
        path: "/runbooks/check",
        summary: "Check a runbook against the config, without saving it",
        body: z.strictObject({ name: Name.default("runbook"), source: Source }),
        result: RunbookDetail,
      },
      async ({ body }) => checkRunbook(deps, body.name, body.source).detail,
    ),
    route({ ...one, name: "readRunbook", method: "get", summary: "A runbook" }, ({ caller, id }) =>
      readRunbookDetail(deps, caller, id),
    ),
    route(
      {
        name: "createRunbook",
        method: "post",
        path: "/runbooks",
        summary: "Create a runbook",
        peopleOnly,
        body: z.strictObject({ name: Name, source: Source }),
        status: 201,
        result: RunbookDetail,
      },
      ({ caller, body }) => change(caller, { action: "create", ...body }),
    ),
    route(
      {
        ...one,
        name: "changeRunbook",
        method: "put",
        summary: "Replace a runbook",
        peopleOnly,
        body: z.strictObject({ source: Source, version: Version }),
      },
      ({ caller, id, body }) => change(caller, { action: "change", name: id, ...body }),
    ),
    route(
      {
        ...one,
        name: "deleteRunbook",
        method: "delete",
        summary: "Delete a runbook",
        peopleOnly,
        query: z.strictObject({ version: Version }),
      },
      ({ caller, id, query }) => change(caller, { action: "delete", name: id, ...query }),
    ),
  ];
}
