import { z } from "zod";
import { Ending, Outcome } from "../agent/log/events.ts";
import { Form } from "../base/form.ts";
import { ACTIONS } from "../channels/adapter.ts";

// What the API says of runs, cards and threads. These are promises to its callers, so none is a type of the log.

export const Time = z.iso.datetime();
export const timeOf = (at: number): string => new Date(at).toISOString();
export const timeIfAny = (at: number | undefined) =>
  at === undefined || !Number.isFinite(at) ? undefined : timeOf(at);

export const Who = z.object({ id: z.string(), name: z.string() }).meta({ id: "Who" });

export const RunStatus = z.enum(["queued", "running", "waiting", ...Ending.options]);

export const Where = z.object({
  thread: z.string().describe("The id under /v1/threads."),
  channel: z.string(),
  channelName: z.string().optional(),
  link: z.string().optional().describe("The chat platform's own link."),
});

export const ListedRun = z
  .object({
    id: z.string(),
    status: RunStatus,
    title: z.string(),
    requester: Who,
    ...Where.shape,
    queuedAt: Time,
    endedAt: Time.optional(),
    usd: z.number(),
    up: z.number().describe("How many people gave its answer a 👍."),
    down: z.number().describe("How many people gave its answer a 👎."),
  })
  .meta({ id: "ListedRun" });
export type ListedRun = z.infer<typeof ListedRun>;

export const ListedThread = z
  .object({
    id: z.string(),
    ...Where.omit({ thread: true }).shape,
    title: z.string(),
    startedAt: Time,
    lastAt: Time,
    runCount: z.number(),
    usd: z.number(),
  })
  .meta({ id: "Thread" });
export type ListedThread = z.infer<typeof ListedThread>;

export const RunDetail = z
  .object({
    ...ListedRun.shape,
    text: z.string().describe("Its answer, as markdown, or else why it ended. Empty until it has ended."),
    detail: z.string().optional().describe("Why it ended."),
    prompt: z.string().optional(),
    runbook: z.string().optional(),
    inputs: z.record(z.string(), z.string()).optional(),
    steps: z.array(z.object({ name: z.string(), status: z.string() })).optional(),
    openCards: z.array(z.string()),
    feedback: z.array(z.object({ by: Who, rating: z.enum(["up", "down"]) })),
    model: z.string().optional(),
    tokens: z.number(),
    unpriced: z.number().describe("How many of its model calls have no price, and are missing from `usd`."),
    estimated: z.boolean(),
    simulated: z.boolean(),
  })
  .meta({ id: "Run" });
export type RunDetail = z.infer<typeof RunDetail>;

const ListedCard = z
  .object({
    id: z.string(),
    run: z.string(),
    ...Where.shape,
    kind: z.string().describe("approval, sign-off, plan, budget, question or offer."),
    title: z.string(),
    requester: Who,
    openedAt: Time,
    expiresAt: Time.optional(),
  })
  .meta({ id: "ListedCard" });
export type ListedCard = z.infer<typeof ListedCard>;

const action = z.enum(ACTIONS);
const Control = z.discriminatedUnion("type", [
  z.object({ type: z.literal("button"), label: z.string(), action, style: z.enum(["primary", "danger"]).optional() }),
  z.object({
    type: z.literal("text"),
    label: z.string(),
    action,
    prompt: z.string(),
    form: Form.optional().describe("Answer with a line of `label: value` for each field."),
  }),
  z.object({ type: z.literal("options"), labels: z.array(z.string()), multiple: z.boolean() }),
]);

export const CardDetail = z
  .object({
    ...ListedCard.shape,
    state: z.enum(["open", "approved", "denied", "answered", "expired", "withdrawn", "raised", "undelivered"]),
    approvedBy: z.array(Who),
    text: z.string().describe("Markdown, as in chat."),
    code: z.object({ text: z.string(), language: z.string() }).optional().describe("All that is to be approved."),
    footer: z.string().optional(),
    controls: z.array(Control),
  })
  .meta({ id: "Card" });
export type CardDetail = z.infer<typeof CardDetail>;

const item = { key: z.string().describe("An item that changes keeps its key."), at: Time };

export const TimelineItem = z
  .discriminatedUnion("type", [
    z.object({ type: z.literal("text"), ...item, text: z.string() }),
    z.object({
      type: z.literal("call"),
      ...item,
      tool: z.string(),
      member: z.string().optional(),
      args: z.string().describe("As JSON, cut off after 2,000 characters."),
      state: z.enum(["pending", "running", ...Outcome.options]),
      note: z.string().optional(),
      durationMs: z.number().optional(),
    }),
    z.object({ type: z.literal("check"), ...item, command: z.string().optional(), passed: z.boolean() }),
    z.object({ type: z.literal("card"), ...item, card: CardDetail }),
    z.object({
      type: z.literal("cost"),
      ...item,
      model: z.string().optional(),
      tokens: z.number(),
      usd: z.number().optional().describe("Absent if the call has no price."),
    }),
  ])
  .meta({ id: "TimelineItem" });
export type TimelineItem = z.infer<typeof TimelineItem>;
