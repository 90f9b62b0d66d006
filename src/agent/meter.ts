import { z } from "zod";
import type { Nano } from "../base/money.ts";
import { Usage } from "./messages.ts";
import type { Model } from "./models/model.ts";

export const Purpose = z.enum(["answer", "member", "review", "compaction", "routing", "transcription", "voice"]);
export type Purpose = z.infer<typeof Purpose>;

/** What one call was entered at. `cost` is null where the price is unknown. */
export const Charge = z.object({
  usage: Usage,
  cost: z.number().nullable(),
  estimated: z.boolean(),
  simulated: z.boolean(),
});
export type Charge = z.infer<typeof Charge>;

export const isUnused = ({ input, cachedInput, cacheWrite, output, billing }: Usage): boolean =>
  input + cachedInput + cacheWrite + output + (billing?.cost ?? 0) === 0;

/** A cap that a call does not fit under. */
export const Shortfall = z.object({
  /** Names the cap and its period for `Meter.topUp`; it is "run" for the per-run cap. */
  scope: z.string(),
  /** Such as "this channel's daily budget". */
  label: z.string(),
  cap: z.number(),
  /** The part of `cap` that approvers have added. */
  granted: z.number().optional(),
  spent: z.number(),
  /** The call's worst case. */
  needed: z.number(),
  /** What "Allow more" adds: enough for this call and some more. */
  extra: z.number(),
  /** When the call began. */
  at: z.number().optional(),
});
export type Shortfall = z.infer<typeof Shortfall>;

export interface MeteredCall {
  /** Unique across the bot. */
  call: string;
  /** When it began, which decides its day. */
  at: number;
  run: string;
  /** The requester. */
  user: { id: string; name: string };
  purpose: Purpose;
  model: Pick<Model, "name" | "provider" | "id" | "simulated" | "price">;
  /** The most it can use. */
  worst: Usage;
  /** What to enter if the process dies before the call is settled. */
  likely: Usage;
  /** What the run has been charged so far, and what approvers have added to its own cap. */
  runSpent(): Nano;
  runGranted: Nano;
}

export interface Reservation {
  /** Enters the call, once. Warnings are for the thread: each cap gives one per period, on passing 80%. */
  settle(usage: Usage, estimated: boolean): Promise<{ charge: Charge; warnings: string[] }>;
  /** The provider charged nothing. */
  release(): Promise<void>;
}

/** What one thread's runs use of the ledger. */
export interface Meter {
  /** Waits while only other calls' reservations are in the way. Resolves with undefined if `signal` aborts first. */
  reserve(call: MeteredCall, signal: AbortSignal): Promise<Reservation | { shortfall: Shortfall } | undefined>;
  /** Enters what was used, whether or not it was reserved or fits. */
  enter(call: MeteredCall, usage: Usage, estimated: boolean): ReturnType<Reservation["settle"]>;
  /** Counts what a call that goes on has used by now, until it is entered. Gives the label of a cap that is used up. */
  countSoFar(call: MeteredCall): Promise<string | undefined>;
  /** For a call whose runner died: enters an open reservation as an estimate. Gives its charge, if it has one. */
  recover(call: string, at: number): Promise<Charge | undefined>;
  /** Raises a cap for its current period, once for each card. Not for the scope "run", which the session keeps. */
  topUp(cardId: string, shortfall: Shortfall, by: string[]): Promise<void>;
  /** Has the session woken when another thread raises this cap. True if one has, or the config has, since the shortfall. */
  watch(session: string, shortfall: Shortfall): Promise<boolean>;
}
