import { z } from "zod";
import { Dollars } from "../base/units.ts";

const Caps = z.strictObject({ daily: Dollars.optional(), monthly: Dollars.optional() });

/** One channel's caps. */
export const Budget = Caps.extend({ perRun: Dollars.optional(), perPerson: Caps.optional() });
export type Budget = z.infer<typeof Budget>;

/** The cap on the whole bot. */
export const BotBudget = Caps;
export type BotBudget = z.infer<typeof BotBudget>;
