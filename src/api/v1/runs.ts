import { z } from "zod";
import type { ApiDeps } from "../deps.ts";
import { Page, PageQuery, pageOf } from "../paging.ts";
import { Problem } from "../problem.ts";
import { readTimeline } from "../runs/follow.ts";
import { readRun } from "../runs/read.ts";
import { type NewRun, startApiRun } from "../runs/start.ts";
import { stopApiRun } from "../runs/stop.ts";
import { RunDetail, TimelineItem } from "../shapes.ts";
import { eventStreams } from "./events.ts";
import { route } from "./route.ts";

const LONGEST_KEY = 255;
const Name = z.string().trim().min(1).max(200);

const RunRequest = z
  .strictObject({
    channel: Name,
    thread: Name.optional().describe("One of your threads in that channel, to go on in."),
    prompt: z.string().trim().min(1).optional(),
    runbook: Name.optional(),
    inputs: z
      .record(Name, z.union([z.string(), z.number(), z.boolean()], "Give text, a number, true or false."))
      .optional(),
  })
  .refine(({ prompt, runbook }) => !prompt !== !runbook, "Give either `prompt` or `runbook`.")
  .refine(({ prompt, inputs }) => !(prompt && inputs), "`inputs` belongs to `runbook`.");

function newRunOf({ channel, thread, prompt, runbook = "", inputs = {} }: z.infer<typeof RunRequest>): NewRun {
  if (prompt) return { channel, thread, prompt };
  const texts = Object.entries(inputs).map(([name, value]) => [name, String(value)]);
  return { channel, thread, runbook, inputs: Object.fromEntries(texts) };
}

export function runRoutes(deps: ApiDeps) {
  const streamEvents = eventStreams(deps);
  return [
    route(
      {
        name: "startRun",
        method: "post",
        path: "/runs",
        summary: "Start a prompt or a runbook in a channel",
        headers: { "Idempotency-Key": `Up to ${LONGEST_KEY} characters. Requests with one key are one run.` },
        body: RunRequest,
        keepsNumbers: true,
        status: 202,
        result: RunDetail,
      },
      async ({ caller, body, context }) => {
        const key = context.req.header("idempotency-key");
        if (key !== undefined && (!key || key.length > LONGEST_KEY))
          throw new Problem(400, `An Idempotency-Key has 1 to ${LONGEST_KEY} characters.`);
        const run = await startApiRun(
          deps,
          caller,
          newRunOf(body),
          key ? { name: "Idempotency-Key", value: key } : undefined,
        );
        context.header("location", `/v1/runs/${run.id}`);
        return run;
      },
    ),
    route(
      { name: "readRun", method: "get", path: "/runs/:id", summary: "A run's status and answer", result: RunDetail },
      ({ caller, id }) => readRun(deps, caller, id),
    ),
    route(
      {
        name: "readTimeline",
        method: "get",
        path: "/runs/:id/timeline",
        summary: "A run's words, calls, checks, cards and cost, oldest first",
        query: PageQuery,
        result: Page.extend({ items: z.array(TimelineItem) }),
      },
      async ({ caller, id, query }) => pageOf(await readTimeline(deps, caller, id), query),
    ),
    route(
      {
        name: "followRun",
        method: "get",
        path: "/runs/:id/events",
        summary: "A run's changes until it ends: `status` events with a Run, and `item` events with a TimelineItem",
        headers: { "Last-Event-ID": "The stream resumes after this event." },
        result: ["text/event-stream"],
        empty: "The run has ended, and has no later event.",
      },
      ({ caller, identify, id, context }) => streamEvents(context, caller, identify, id),
    ),
    route(
      {
        name: "stopRun",
        method: "post",
        path: "/runs/:id/stop",
        summary: "Stop a run",
        status: 202,
        result: RunDetail,
      },
      ({ caller, id }) => stopApiRun(deps, caller, id),
    ),
  ];
}
