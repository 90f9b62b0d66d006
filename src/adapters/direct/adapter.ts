import type { Actor } from "../../agent/log/inputs.ts";
import { randomId } from "../../base/ids.ts";
import type { Target } from "../../base/place.ts";
import type { Adapter, Inbound, Limits, Listener, Notice, Person, View } from "../../channels/adapter.ts";
import type { PolicySource } from "../../channels/policy.ts";

const UNBOUNDED = 2 ** 30;

/**
 * A platform inside this process, with one channel and one person: the operator. The terminal, the checkup and the
 * library's `ask` each have one. It has no screen, since they follow the session's log.
 */
export class DirectAdapter implements Adapter {
  readonly channel: string;
  readonly operator: Actor;
  readonly mentionless = true;
  readonly screenless: boolean;
  readonly limits: Limits = {
    text: UNBOUNDED,
    measure: (markdown) => markdown.length,
    code: UNBOUNDED,
    uploadBytes: UNBOUNDED,
    tables: true,
    frameMs: 250,
    rates: () => [],
  };
  /** Called for each message that is posted or edited. A message outside any thread begins the thread `id`. */
  onView?: (target: Target, view: View, id: string) => void;
  #listener: Listener | undefined;

  constructor(
    readonly platform: string,
    name: string,
    /** Its operator is a program, which is not held to a person's rate. */
    readonly isProgram = false,
    /** The chat channel that it stands in for, as in an eval. The model then gets that channel's tools. */
    standsFor?: string,
  ) {
    this.channel = standsFor ?? `${platform}:local`;
    this.screenless = standsFor === undefined;
    this.operator = { id: `${platform}:${name}`, name, timezone: Intl.DateTimeFormat().resolvedOptions().timeZone };
  }

  /** The settings, with the operator as this channel's user and approver. The rest of its policy stays. */
  admittedBy<Settings extends PolicySource>(settings: Settings): Settings {
    const people = [this.operator.id];
    const own = { ...settings.channels[this.channel], users: people, approvers: people };
    return { ...settings, channels: { ...settings.channels, [this.channel]: own } };
  }

  get commands(): Listener["commands"] {
    return this.#listener?.commands ?? [];
  }

  async deliver(event: Inbound): Promise<Notice | undefined> {
    if (!this.#listener) throw new Error("The bot is not running.");
    return this.#listener.receive(event);
  }

  async start(listener: Listener): Promise<void> {
    this.#listener = listener;
  }

  async person(): Promise<Person> {
    return { ...this.operator, member: true, admin: true };
  }

  async post(target: Target, view: View): Promise<string> {
    const id = randomId();
    this.onView?.(target, view, id);
    return id;
  }

  async edit(target: Target, message: string, view: View): Promise<void> {
    this.onView?.(target, view, message);
  }

  async remove(): Promise<void> {}

  async upload(): Promise<void> {}

  async stop(): Promise<void> {
    this.#listener = undefined;
  }
}
