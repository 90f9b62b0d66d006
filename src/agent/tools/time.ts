import { z } from "zod";
import { TimeZone } from "../../base/units.ts";
import { optional } from "./optional.ts";
import { defineTool } from "./tool.ts";

export const currentTimeTool = defineTool({
  name: "current_time",
  description: "The date and time now, by default in the requester's time zone.",
  input: z.object({ timezone: optional(TimeZone) }),
  effect: () => ({ acts: [{ kind: "read", subject: "" }] }),
  async run({ timezone }, { requester }) {
    const timeZone = timezone ?? TimeZone.safeParse(requester.timezone).data ?? "UTC";
    const now = new Date();
    const weekday = now.toLocaleDateString("en-US", { timeZone, weekday: "long" });
    // Swedish dates are in ISO order.
    const local = now.toLocaleString("sv-SE", { timeZone });
    return `${weekday} ${local} in ${timeZone} (${now.toISOString().slice(0, 19)}Z)`;
  },
});
