import { z } from "zod";
import { Usage } from "../agent/messages.ts";
import { Purpose } from "../agent/meter.ts";
import { Price } from "../agent/models/model.ts";

/** One model call. `price` and `cost` are null where the price was unknown. */
export const Row = z.object({
  call: z.string(),
  at: z.number(),
  channel: z.string(),
  thread: z.string(),
  run: z.string(),
  user: z.string(),
  userName: z.string(),
  purpose: Purpose,
  /** The configured name, then the provider's own. */
  model: z.string(),
  provider: z.string(),
  modelId: z.string(),
  usage: Usage,
  price: Price.nullable(),
  cost: z.number().nullable(),
  estimated: z.boolean(),
  simulated: z.boolean(),
});
export type Row = z.infer<typeof Row>;

/** A call under way. `row` is the estimate that stands for it if it is not settled by the time it lapses. */
export const Hold = z.object({ row: Row, worst: z.number(), lapses: z.number() });
export type Hold = z.infer<typeof Hold>;

export const Grant = z.object({
  request: z.string(),
  scope: z.string(),
  extra: z.number(),
  by: z.array(z.string()),
  /** When the call that was refused began. */
  at: z.number().optional(),
});
export type Grant = z.infer<typeof Grant>;

const Change = z.discriminatedUnion("type", [
  z.object({ type: z.literal("reserve"), hold: Hold }),
  z.object({ type: z.literal("settle"), row: Row }),
  z.object({ type: z.literal("release"), call: z.string() }),
  z.object({ type: z.literal("grant"), grant: Grant }),
]);
export type Change = z.infer<typeof Change>;

/** `time` never falls along a log, and is never before the start of a call that the log has reserved. */
export const Entry = z.object({ time: z.number(), change: Change });
export type Entry = z.infer<typeof Entry>;
