import { z } from "zod";
import { Part } from "../messages.ts";
import { Charge, Purpose } from "../meter.ts";
import { ModelFailure } from "../models/model.ts";
import { Checkpoint, ToolExtras } from "../tools/tool.ts";
import { CardRequest } from "./card-request.ts";
import { Input } from "./inputs.ts";
import { WaitedFor } from "./wait.ts";

export const Ending = z.enum(["completed", "stopped", "failed", "limit", "budget"]);
export type Ending = z.infer<typeof Ending>;

// "unknown": the call began and left no result, so its effect may have happened.
export const Outcome = z.enum(["ok", "failed", "denied", "stopped", "expired", "undelivered", "unknown"]);
export type Outcome = z.infer<typeof Outcome>;

/** Who works in a frame. Its rights can only be narrower than those of the frame above it. */
export const FrameRole = z.object({
  member: z.string().optional(),
  reviewer: z.boolean().optional(),
  model: z.string().optional(),
  output: z.record(z.string(), z.unknown()).optional(),
});
export type FrameRole = z.infer<typeof FrameRole>;

/** The settings that `next` needs, recorded with the run because the fold reads no config. */
export const ApprovalSettings = z.object({
  approvals: z.number(),
  approvalTimeout: z.number(),
  selfApproval: z.boolean().optional(),
  /** How many people besides the requester could approve, where that is known. */
  otherApprovers: z.number().optional(),
});
export type ApprovalSettings = z.infer<typeof ApprovalSettings>;

const Ruling = z.object({ reason: z.string(), rule: z.string().optional() });

const event = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), sideRun: z.string().optional(), ...shape });

/** What a runner records. An event belongs to the thread's active run, unless it names a `sideRun`. */
export const Event = z.discriminatedUnion("type", [
  event("run.started", {
    run: z.string(),
    terms: ApprovalSettings,
    versions: z.record(z.string(), z.string()),
    /** Of a side run: what its model is told of the active run, and whether that run will read its message too. */
    side: z.object({ brief: z.string(), joins: z.boolean() }).optional(),
  }),
  event("run.joined", { run: z.string() }),
  event("run.waiting", { reason: z.string() }),
  event("run.parked", {}),
  event("run.resumed", { crashed: z.boolean() }),
  event("run.routed", { model: z.string().optional() }),
  event("run.halted", { reason: Ending, detail: z.string() }),
  event("run.ended", { reason: Ending, detail: z.string().optional() }),

  event("frame.opened", {
    frame: z.string(),
    role: FrameRole,
    prompt: z.string(),
    /** The `delegate` call that waits for it. */
    caller: z.string().optional(),
    /** A call that the frame makes instead of asking a model. */
    fixed: z.object({ name: z.string(), args: z.unknown() }).optional(),
  }),
  /** Sends a frame back to work after it has answered. */
  event("frame.told", { frame: z.string(), text: z.string() }),
  /** Something that the model should know before its next turn. A conversation hears of each `topic` once. */
  event("frame.informed", { frame: z.string(), topic: z.string(), text: z.string() }),
  event("frame.ended", { frame: z.string(), reason: Ending, text: z.string() }),

  event("model.started", {
    frame: z.string(),
    call: z.string(),
    purpose: Purpose,
    model: z.string(),
    modelId: z.string(),
  }),
  event("model.finished", {
    frame: z.string(),
    call: z.string(),
    parts: z.array(Part),
    prefix: z.string().optional(),
    charge: Charge.optional(),
    failure: ModelFailure.optional(),
    truncated: z.boolean().optional(),
  }),
  /** With `frame`, the recording is one that a call of that frame gave. Otherwise it came with the request. */
  event("audio.heard", { path: z.string(), text: z.string(), frame: z.string().optional() }),
  event("context.compacted", { frame: z.string(), upTo: z.number(), summary: z.string() }),
  event("compaction.failed", { frame: z.string(), reason: z.string() }),

  event("calls.planned", { frame: z.string(), parallel: z.array(z.string()) }),
  /** An inner call: what a `peer` asks for while the call `caller` is under way. */
  event("call.opened", { call: z.string(), caller: z.string(), peer: z.string(), name: z.string(), args: z.unknown() }),
  /** What finds a call's work at its `peer` again. A crash does not end a `resumable` call. */
  event("call.saved", {
    call: z.string(),
    peer: z.string(),
    checkpoint: Checkpoint,
    resumable: z.boolean().optional(),
  }),
  /** What a call's `peer` says that it has spent. */
  event("call.charged", { call: z.string(), peer: z.string(), charge: Charge }),
  event("tool.started", { call: z.string(), ruling: Ruling }),
  /** The end of what a running command has printed. It is `private` if only the model may see it. */
  event("tool.printed", { call: z.string(), output: z.string(), private: z.boolean().optional() }),
  /** The call has started, and does nothing until an `outcome` input answers it or its time is up. */
  event("call.waiting", { call: z.string(), on: WaitedFor, expiresAt: z.number() }),
  event("tool.finished", {
    call: z.string(),
    outcome: Outcome,
    output: z.string(),
    /** The result's extras. The key is older than that name. */
    traces: ToolExtras.optional(),
    /** The reply moves below the file that the call has sent. */
    replyBelow: z.boolean().optional(),
    /** The follow-up that the call has set. */
    followUp: z.object({ prompt: z.string(), dueAt: z.number() }).optional(),
    /** The model that the call has switched the thread to. Without one, it is the channel's again. */
    switched: z.object({ model: z.string().optional() }).optional(),
    /** Why policy refused the call, if it did. */
    ruling: Ruling.optional(),
  }),

  event("request.opened", { request: CardRequest, replyBelow: z.boolean().optional() }),
  event("request.closed", { request: z.string(), result: z.enum(["expired", "withdrawn", "raised"]) }),

  event("check.started", { frame: z.string(), command: z.string() }),
  event("step.checked", {
    frame: z.string(),
    /** Where a command was the check. */
    command: z.string().optional(),
    outcome: Outcome.optional(),
    passed: z.boolean(),
    notes: z.string(),
    /** Another attempt cannot help, or must not be made unasked. */
    final: z.boolean().optional(),
  }),
  event("notice.given", { text: z.string() }),
]);
export type Event = z.infer<typeof Event>;
export type EventOf<Type extends Event["type"]> = Extract<Event, { type: Type }>;

/** One atomic step of a session's log: inputs from the gateway, or events from the runner that `writer` names. */
export const Entry = z.object({
  at: z.number(),
  writer: z.string(),
  /** The bot's time zone, where the log does not hold it yet. The model reads times in it from here on. */
  timezone: z.string().optional(),
  inputs: z.array(Input).optional(),
  events: z.array(Event).optional(),
});
export type Entry = z.infer<typeof Entry>;
