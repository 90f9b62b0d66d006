import type { Logger } from "pino";
import type { Actor } from "../../agent/log/inputs.ts";
import { platformOf } from "../../base/place.ts";
import type { Person } from "../adapter.ts";
import type { CompleteAdapter } from "../complete-adapter.ts";
import type { Policy } from "../policy.ts";
import { isRetryable, retryPlatformCall } from "../retry.ts";
import { Refusal } from "./refusal.ts";

const LOOK_UP_TRIES = 3;
export const MAY_NOT_ASK = "You are not allowed to use me here. An operator can add you under `users` in the config.";

export const actorOf = ({ id, name, timezone }: Person): Actor => ({ id, name, timezone });

/** Who may do what in one channel. A look-up that fails throws, and the caller refuses. */
export class Access {
  constructor(
    private readonly adapter: CompleteAdapter,
    readonly policy: Policy,
    private readonly channel: string,
    private readonly log: Logger,
  ) {}

  get needsMention(): boolean {
    return !this.adapter.mentionless;
  }

  async mayAsk(person: Person, direct: boolean): Promise<boolean> {
    const { users, approvers } = this.policy;
    const restricted = users && !(this.adapter.gated && !this.#ours(users).length);
    if (restricted ? await this.#isListed(person.id, users) : person.member) return true;
    return direct && approvers !== undefined && this.#isListed(person.id, approvers);
  }

  /** The person as a run's requester. Throws a Refusal unless they may ask here. */
  async asker(user: string, direct: boolean): Promise<Actor> {
    const lookUp = async () => {
      const person = await this.adapter.person(user, this.channel);
      return (await this.mayAsk(person, direct)) ? actorOf(person) : undefined;
    };
    const actor = await retryPlatformCall(lookUp, { tries: LOOK_UP_TRIES }).catch((error) => {
      this.log.warn({ channel: this.channel, err: error }, "a look-up failed");
      const text = "I could not check whether you may use me, so that was not accepted. Try again in a moment.";
      throw new Refusal(text, isRetryable(error));
    });
    if (actor) return actor;
    throw new Refusal(MAY_NOT_ASK);
  }

  async mayApprove(person: Person): Promise<boolean> {
    const { approvers } = this.policy;
    return approvers ? this.#isListed(person.id, approvers) : person.member && person.admin;
  }

  /** Looks a person up for a click. The cache is used only for a listed approver, whose rights depend on no role. */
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
