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
export const OpenReservation = z.object({ row: Row, worst: z.number(), lapses: z.number() });
export type OpenReservation = z.infer<typeof OpenReservation>;

/** What approvers added to a cap with "Allow more". */
export const TopUp = z.object({
  request: z.string(),
  scope: z.string(),
  extra: z.number(),
  by: z.array(z.string()),
  /** When the call that was refused began. */
  at: z.number().optional(),
});
export type TopUp = z.infer<typeof TopUp>;

// The log stores an open reservation as "hold", and a top-up as "grant".
const Change = z.discriminatedUnion("type", [
  z.object({ type: z.literal("reserve"), hold: OpenReservation }),
  z.object({ type: z.literal("settle"), row: Row }),
  z.object({ type: z.literal("release"), call: z.string() }),
  z.object({ type: z.literal("grant"), grant: TopUp }),
]);
export type Change = z.infer<typeof Change>;

/** `time` never falls along a log, and is never before the start of a call that the log has reserved. */
export const LedgerEntry = z.object({ time: z.number(), change: Change });
export type LedgerEntry = z.infer<typeof LedgerEntry>;

/** Format 1 knows no voice calls. */
export function formatOf({ change }: LedgerEntry): number {
  const row = change.type === "reserve" ? change.hold.row : change.type === "settle" ? change.row : undefined;
  return row?.purpose === "voice" ? 2 : 1;
}

/** The bus topic that tells calls which wait for room under a cap that the ledger has changed. */
export const LEDGER_TOPIC = "ledger";
