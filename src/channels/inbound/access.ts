import type { Actor } from "../../agent/log/inputs.ts";
import { type Adapter, type Person, platformOf } from "../adapter.ts";
import type { Policy } from "../policy.ts";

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

  async mayApprove(person: Person): Promise<boolean> {
    const { approvers } = this.policy;
    return approvers ? this.#isListed(person.id, approvers) : person.member && person.admin;
  }

  /** For a click. Rights that rest on a role are looked up afresh; a listed id needs only its name. */
  clicker(user: string): Promise<Person> {
    return this.adapter.person(user, this.channel, !this.policy.approvers?.includes(user));
  }

  get whoApproves(): string {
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
