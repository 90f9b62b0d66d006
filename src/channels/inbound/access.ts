import type { Logger } from "pino";
import type { Actor } from "../../agent/log/inputs.ts";
import { backoff, pause } from "../../base/async.ts";
import { platformOf } from "../../base/place.ts";
import { type Adapter, type Person, PlatformError } from "../adapter.ts";
import type { Policy } from "../policy.ts";
import { Refusal } from "./intake.ts";

const LOOK_UP_TRIES = 3;

export const actorOf = ({ id, name, timezone }: Person): Actor => ({ id, name, timezone });

/** Who may do what in one channel. A look-up that fails throws, and the caller refuses. */
export class Access {
  constructor(
    private readonly adapter: Adapter,
    private readonly policy: Policy,
    private readonly channel: string,
  ) {}

  async mayAsk(person: Person, direct: boolean): Promise<boolean> {
    const { users, approvers } = this.policy;
    const restricted = users && !(this.adapter.gated && !this.#ours(users).length);
    if (restricted ? await this.#isListed(person.id, users) : person.member) return true;
    return direct && approvers !== undefined && this.#isListed(person.id, approvers);
  }

  /** The person as a run's requester. Throws a Refusal unless they may ask here. */
  async asker(user: string, direct: boolean, log: Logger): Promise<Actor> {
    for (let tries = 1; ; tries++) {
      try {
        const person = await this.adapter.person(user, this.channel);
        if (await this.mayAsk(person, direct)) return actorOf(person);
        break;
      } catch (error) {
        const passing = error instanceof PlatformError && (error.kind === "passing" || error.kind === "limited");
        log.warn({ channel: this.channel, err: error }, "a look-up failed");
        if (!passing || tries >= LOOK_UP_TRIES) {
          const text = "I could not check whether you may use me, so that was not accepted. Try again in a moment.";
          throw new Refusal(text, passing);
        }
        await pause(error.kind === "limited" ? Math.min(error.retryAfterMs, 30_000) : backoff(tries, 250, 1000));
      }
    }
    throw new Refusal("You are not allowed to use me here. An operator can add you under `users` in the config.");
  }

  async mayApprove(person: Person): Promise<boolean> {
    const { approvers } = this.policy;
    return approvers ? this.#isListed(person.id, approvers) : person.member && person.admin;
  }

  /** For a click. Rights that rest on a role are looked up afresh; a listed id needs only its name. */
  clicker(user: string): Promise<Person> {
    return this.adapter.person(user, this.channel, !this.policy.approvers?.includes(user));
  }

  get whoApproves(): string {
    const own = this.adapter.howToApprove?.(this.policy.approvers);
    if (own) return own;
    return this.policy.approvers
      ? "Ask one of this channel's approvers."
      : "No approvers are configured, so only admins can decide. An operator can list others under `approvers`.";
  }

  #ours(ids: string[]): string[] {
    return ids.filter((id) => platformOf(id) === this.adapter.platform);
  }

  async #isListed(user: string, ids: string[]): Promise<boolean> {
    const ours = this.#ours(ids);
    return ours.includes(user) || (ours.length > 0 && this.adapter.inGroup(user, ours, this.channel));
  }
}
