import { z } from "zod";
import { formatTime } from "../../base/calendar.ts";
import { oneLine } from "../../base/text.ts";
import { Log } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";
import { Actor } from "../log/inputs.ts";
import type { Decision, Effect } from "./effect.ts";

/** One entry of the bot's log of freezes. */
const FreezeChange = z.object({
  /** Of the command that made it, so that one which is delivered again changes nothing. */
  id: z.string(),
  /** "expiry" only records that a freeze ran out. The clock ends it, whether that is recorded or not. */
  type: z.enum(["freeze", "unfreeze", "expiry"]),
  at: z.number(),
  by: Actor,
  channel: z.string(),
  thread: z.string(),
  until: z.number().optional(),
  reason: z.string().optional(),
});
export type FreezeChange = z.infer<typeof FreezeChange>;
export type Freeze = Pick<FreezeChange, "by" | "until" | "reason">;

/** A freeze lets only reads and edits of workspace files through. */
export const isFreezable = (tool: { duringFreeze?: boolean }, { acts }: Effect): boolean =>
  !tool.duringFreeze && (acts.length === 0 || acts.some(({ kind }) => kind !== "read" && kind !== "edit"));

/** Who set it, for how long and why, as plain text. */
export function describeFreeze({ by, until, reason }: Freeze, timezone?: string): string {
  const end = until === undefined ? "/unfreeze" : formatTime(until, timezone);
  return `A change freeze by ${oneLine(by.name, 40)} holds until ${end}${reason ? `: “${reason}”` : ""}.`;
}

export const refusalBy = (freeze: Freeze, timezone?: string): Decision => ({
  verdict: "deny",
  reason: `${describeFreeze(freeze, timezone)} While changes are frozen, only reads, file edits and tools marked duringFreeze run.`,
});

/** The freeze that holds after this change, if one does. */
export const freezeAfter = (last: FreezeChange | undefined, now: number): FreezeChange | undefined =>
  last?.type === "freeze" && now < (last.until ?? Number.POSITIVE_INFINITY) ? last : undefined;

export const freezeChangesIn = (store: Store) => new Log(store, "freeze", FreezeChange, () => 2);

/** The change freezes of the whole bot. Each question goes to the store, so every process has the same answer, or throws. */
export class FreezeLog {
  readonly #log: Log<FreezeChange>;
  readonly #known: FreezeChange[] = [];

  constructor(store: Store) {
    this.#log = freezeChangesIn(store);
  }

  /** All changes so far, oldest first. */
  async changes(): Promise<readonly FreezeChange[]> {
    // The last one is read again, since its reason may have been erased.
    let position = Math.max(0, this.#known.length - 1);
    for await (const change of this.#log.read(position)) this.#known[position++] = change;
    return this.#known;
  }

  async current(): Promise<FreezeChange | undefined> {
    return freezeAfter((await this.changes()).at(-1), Date.now());
  }

  /** Appends what `decide` makes of the changes so far. If another writer gets there first, it is asked again. */
  async append(decide: (changes: readonly FreezeChange[]) => FreezeChange | undefined): Promise<void> {
    for (;;) {
      const changes = await this.changes();
      const change = decide(changes);
      if (!change || changes.some(({ id }) => id === change.id)) return;
      if (await this.#log.append(changes.length, change)) return;
    }
  }
}
