import { z } from "zod";
import type { ApiDeps } from "../deps.ts";
import { Time, timeOf } from "../shapes.ts";

/** A check reads the whole trail, so its verdict is kept for a while. */
const VERDICT_MS = 5 * 60_000;

export const Chain = z
  .object({
    entries: z.number(),
    hash: z.string().describe("Of the last entry. It covers all earlier ones."),
    checking: z.boolean().describe("A check is under way. Ask again for its verdict."),
    checked: z.object({ at: Time, intact: z.boolean(), problem: z.string().optional() }).optional(),
  })
  .meta({ id: "Chain" });

/** Checks the trail's hash chain in the background, once somebody asks for its state. */
export class ChainChecks {
  #last: z.infer<typeof Chain>["checked"];
  #checking = false;

  constructor(private readonly deps: Pick<ApiDeps, "audit" | "log">) {}

  async state(): Promise<z.infer<typeof Chain>> {
    const { length, hash } = await this.deps.audit.end();
    const isStale = !this.#last || Date.now() - Date.parse(this.#last.at) > VERDICT_MS;
    if (isStale && !this.#checking) void this.#check();
    return { entries: length, hash, checking: this.#checking, checked: this.#last };
  }

  async #check(): Promise<void> {
    this.#checking = true;
    try {
      const verdict = await this.deps.audit.verify();
      this.#last = {
        at: timeOf(Date.now()),
        intact: verdict.intact,
        problem: verdict.intact ? undefined : verdict.problem,
      };
    } catch (error) {
      this.deps.log.warn({ err: error }, "the audit trail could not be checked");
    } finally {
      this.#checking = false;
    }
  }
}
