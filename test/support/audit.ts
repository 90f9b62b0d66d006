import type { App } from "../../src/app/start.ts";
import type { Recorded } from "../../src/audit/trail.ts";
import { until } from "./thread.ts";

/** Waits until the audit trail of a bot in this process has this many records. */
export const audited = (bot: { app?: App }, count: number) =>
  until(
    async () => {
      const records: Recorded[] = [];
      for await (const record of bot.app?.audit.records() ?? []) records.push(record);
      return records.length >= count && records;
    },
    () => `${count} audit records`,
  ) as Promise<Recorded[]>;
