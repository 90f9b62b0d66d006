import { Readable } from "node:stream";
import { z } from "zod";
import { csvRowOf } from "../../audit/rows.ts";
import { csvLines } from "../../base/csv.ts";
import { Chain, ChainChecks } from "../audit/chain.ts";
import { AuditFilter, exportAudit, listAudit } from "../audit/records.ts";
import type { ApiDeps } from "../deps.ts";
import { Page, PageQuery } from "../paging.ts";
import { Time } from "../shapes.ts";
import { route } from "./route.ts";

const TYPES = { csv: "text/csv", jsonl: "application/jsonl" };

const Optional = z.string().nullable();
const People = z.array(z.string()).describe("Each as `name (id)`.");

const Record = z
  .object({
    at: Time,
    kind: z.string().describe("tool, vote or refused."),
    channel: z.string(),
    channelName: z.string().optional(),
    thread: z.string().describe("The platform's own id."),
    run: z.string().describe("Empty for a change to the whole bot."),
    requester: z.string(),
    member: Optional,
    tool: z.string(),
    call: Optional,
    args: z.unknown(),
    by: People,
    rule: Optional,
    reason: Optional,
    refused: People,
    outcome: z.string(),
    durationMs: z.number().nullable(),
    hash: z.string(),
  })
  .meta({ id: "AuditRecord" });

async function* linesOf(rows: ReturnType<typeof exportAudit>, format: keyof typeof TYPES): AsyncIterable<Buffer> {
  async function* flat() {
    for await (const row of rows) yield csvRowOf(row);
  }
  if (format === "csv") for await (const line of csvLines(flat())) yield Buffer.from(`${line}\n`);
  else for await (const row of rows) yield Buffer.from(`${JSON.stringify(row)}\n`);
}

export function auditRoutes(deps: ApiDeps) {
  const checks = new ChainChecks(deps);
  return [
    route(
      {
        name: "listAudit",
        method: "get",
        path: "/audit",
        summary: "The audit trail, the latest entry first",
        query: AuditFilter.extend(PageQuery.shape),
        result: Page.extend({ records: z.array(Record) }),
      },
      ({ caller, query }) => listAudit(deps, caller, query),
    ),
    route(
      {
        name: "exportAudit",
        method: "get",
        path: "/audit/export",
        summary: "All the records that fit, oldest first. The download breaks off if it cannot be whole",
        query: AuditFilter.extend({ format: z.enum(["csv", "jsonl"]).default("csv") }),
        result: Object.values(TYPES),
      },
      async ({ caller, query: { format, ...filter } }) => {
        const body = Readable.toWeb(Readable.from(linesOf(exportAudit(deps, caller, filter), format)));
        const headers = {
          "content-type": `${TYPES[format]}; charset=utf-8`,
          "content-disposition": `attachment; filename="audit.${format}"`,
        };
        return new Response(body as ReadableStream, { headers });
      },
    ),
    route(
      {
        name: "readChain",
        method: "get",
        path: "/audit/chain",
        summary: "Whether the audit trail's hash chain is intact",
        peopleOnly: "read the state of the whole trail",
        result: Chain,
      },
      () => checks.state(),
    ),
  ];
}
