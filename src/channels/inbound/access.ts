import type { Logger } from "pino";
import { SETTLED_BY } from "../../agent/log/card-request.ts";
import type { Actor } from "../../agent/log/inputs.ts";
import { type Card, isKind } from "../../agent/log/state.ts";
import { requirementsOf } from "../../agent/log/votes.ts";
import { withApproversNow } from "../../agent/permissions/gates.ts";
import { countsRequester, type Requirement } from "../../agent/permissions/requirements.ts";
import type { Deciders } from "../../agent/permissions/settings.ts";
import { inlineCode } from "../../base/markdown.ts";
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
    private readonly tools: Record<string, Deciders>,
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

  /** Whether the person is one of `approvers`, which are the channel's unless others are given. */
  async mayApprove(person: Person, approvers = this.policy.approvers): Promise<boolean> {
    return approvers ? this.#isListed(person.id, approvers) : person.member && person.admin;
  }

  /** Whether the person may decide for the whole bot. `approvers` are the default ones; without them, an admin may. */
  async isApproverOfBot(user: string, approvers: string[] | undefined): Promise<boolean> {
    if (approvers) return this.#isListed(user, approvers);
    const { member, admin } = await this.adapter.person(user, this.channel, true);
    return member && admin;
  }

  /** The card's requirements, with what the channel has come to ask for since it was opened. */
  requirementsNow(card: Card): Requirement[] {
    const { approvals, selfApproval } = this.policy;
    const { kind } = card.request;
    return this.#withApproversNow(card).map((each) => ({
      ...each,
      ...(SETTLED_BY[kind] === "quorum" && { needed: Math.max(each.needed, approvals) }),
      ...(kind !== "budget" && selfApproval === false && { selfApproval }),
    }));
  }

  /** The positions of the requirements whose approvers the person is one of. */
  async positionsAmong(person: Person, requirements: Requirement[]): Promise<number[]> {
    const among = await Promise.all(requirements.map(({ approvers }) => this.mayApprove(person, approvers)));
    return [...among.keys()].filter((position) => among[position]);
  }

  /** Whether the card needs nobody but its requester. It only words a card, so its look-ups may be old. */
  async settlesAlone(card: Card): Promise<boolean> {
    const { id } = card.run.requester;
    const requirements = this.requirementsNow(card);
    // A webhook or a schedule is no person of this platform.
    if (!this.#ours([id]).length || !requirements.every(countsRequester)) return false;
    const isAmong = ({ approvers = this.policy.approvers }: Requirement) =>
      approvers
        ? this.#isListed(id, approvers, true)
        : this.adapter.person(id, this.channel).then((person) => this.mayApprove(person));
    return (await Promise.all(requirements.map(isAmong))).every(Boolean);
  }

  /** Looks a person up for a click. The cache is used only for a listed approver, whose rights depend on no role. */
  clicker(user: string): Promise<Person> {
    return this.adapter.person(user, this.channel, !this.policy.approvers?.includes(user));
  }

  /** Tells a person whom to turn to for these requirements. */
  whoDecides(requirements: Requirement[]): string {
    const named = requirements.find(({ approvers }) => approvers);
    const own = this.adapter.howToApprove?.(named?.approvers ?? this.policy.approvers);
    if (own) return own;
    if (named) return `${named.rule ? inlineCode(named.rule) : "This step"} has approvers of its own. Ask one of them.`;
    return this.policy.approvers
      ? "Ask one of this channel's approvers."
      : "No approvers are configured, so only admins can decide. An operator can list others under `approvers`.";
  }

  #withApproversNow(card: Card): Requirement[] {
    if (!isKind(card, "approval")) return requirementsOf(card);
    const call = card.run.timeline.find((item) => typeof item !== "string" && item.id === card.request.call);
    const name = typeof call === "object" ? call.name : "";
    const tool = Object.hasOwn(this.tools, name) ? { ...this.tools[name], name } : undefined;
    return withApproversNow(requirementsOf(card), this.policy, tool);
  }

  #ours(ids: string[]): string[] {
    return ids.filter((id) => platformOf(id) === this.adapter.platform);
  }

  async #isListed(user: string, ids: string[], forWording = false): Promise<boolean> {
    const ours = this.#ours(ids);
    return ours.includes(user) || (ours.length > 0 && this.adapter.inGroup(user, ours, this.channel, forWording));
  }
}
