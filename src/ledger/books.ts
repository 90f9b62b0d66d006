import type { Bus } from "../scheduler/scheduler.ts";
import type { Day } from "./day.ts";
import type { BotBudget } from "./settings.ts";
import type { Waiting } from "./waiting.ts";

/** The bus topic on which calls that wait for room under a cap hear that the ledger has changed. */
export const TOPIC = "ledger";

/** What a thread's meter needs of the ledger. */
export interface Books {
  botBudget?: BotBudget;
  bus?: Bus;
  waiting?: Waiting;
  dateOf(time: number): string;
  day(date: string): Day;
  readAround(dates: string[]): Promise<Day[]>;
  isFirstWarning(scope: string): Promise<boolean>;
}
