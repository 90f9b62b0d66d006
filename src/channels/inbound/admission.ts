import type { Actor } from "../../agent/log/inputs.ts";
import type { Limiter } from "../../base/limiter.ts";
import { plural } from "../../base/text.ts";
import type { Session } from "../../sessions/session.ts";
import type { LimitSettings } from "../settings.ts";
import { Refusal } from "./refusal.ts";

/** The limits on requests: their length, a thread's queue and a person's rate. Each check throws a Refusal. */
export class Admission {
  constructor(
    private readonly limiter: Limiter,
    private readonly settings: { limits: LimitSettings },
  ) {}

  checkLength(text: string): void {
    const { messageChars } = this.settings.limits;
    if (text.length <= messageChars) return;
    throw new Refusal(
      `That is too long: it is over the limit of ${plural(messageChars, "character")}, so it was not accepted. Shorten it, or attach it as a file in chat.`,
    );
  }

  /** Counts one request. A program, with no `actor`, has no rate. */
  async admit(actor: Actor | undefined, session?: Session): Promise<void> {
    const { limits } = this.settings;
    if (session && session.state.queue.length >= limits.queuedPerThread) {
      throw new Refusal(
        `This thread already has ${plural(limits.queuedPerThread, "request")} waiting, which is its limit, so this one was not accepted. Send it again when some are done.`,
        true,
      );
    }
    if (!actor) return;
    const permit = await this.limiter.tryAcquire(`person:${actor.id}`, { perMinute: limits.runsPerPersonPerMinute });
    if (!permit) {
      throw new Refusal(
        `That is over your limit of ${plural(limits.runsPerPersonPerMinute, "request")} a minute, so it was not accepted. Send it again in a minute.`,
        true,
      );
    }
    await permit.release();
  }
}
