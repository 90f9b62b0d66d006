import { createRequire } from "node:module";
import { add, ExternalSender, remove, u16 } from "./external-sender.ts";
import { Op } from "./opcodes.ts";

// The people use the same DAVE package as the voice library does.
const davey = createRequire(createRequire(import.meta.url).resolve("@discordjs/voice"))("@snazzah/davey");
const APPEND = 0;

type DAVESession = InstanceType<typeof davey.DAVESession>;

/** A call's MLS group, with a real DAVE session for each person. The person who has been in it longest commits each change. */
export class Group {
  readonly people = new Map<string, DAVESession>();
  readonly #sender = new ExternalSender();
  #botKeyPackage: Buffer | undefined;
  #transition = 0;
  formed = false;

  constructor(
    private readonly channel: string,
    private readonly send: (op: number, data: object) => void,
  ) {}

  /** The bot needs it before it can join. */
  announceSender(): void {
    this.send(Op.ExternalSender, this.#sender.identity);
  }

  /** A new key package means that the bot has given up the group that it had. */
  onKeyPackage(keyPackage: Buffer): void {
    this.#botKeyPackage = keyPackage;
    this.#form();
  }

  join(user: string): void {
    const session = this.#session(user);
    const welcome = this.formed && this.#change(add(session.getSerializedKeyPackage()));
    if (welcome) session.processWelcome(welcome);
    this.people.set(user, session);
    if (!this.formed) this.#form();
  }

  leave(user: string): void {
    const leaf = this.people.get(user)?.ownLeafIndex;
    this.people.delete(user);
    if (!this.formed) return;
    if (this.people.size > 0) return void this.#change(remove(leaf));
    // A member who is left alone starts again with a group of its own.
    this.formed = false;
    this.send(Op.PrepareEpoch, { protocol_version: 1, epoch: 1 });
    this.send(Op.PrepareTransition, { protocol_version: 1, transition_id: 0 });
  }

  #session(user: string): DAVESession {
    const session = new davey.DAVESession(1, user, this.channel);
    session.setExternalSender(this.#sender.identity);
    return session;
  }

  #form(): void {
    this.formed = false;
    if (!this.#botKeyPackage || this.people.size === 0) return;
    for (const user of this.people.keys()) this.people.set(user, this.#session(user));
    const [first, ...others] = this.people.values();
    const adds = [this.#botKeyPackage, ...others.map((each) => each.getSerializedKeyPackage())].map(add);
    const { commit, welcome } = first.processProposals(APPEND, this.#sender.propose(this.channel, 0n, adds));
    first.processCommit(commit);
    for (const other of others) other.processWelcome(welcome);
    this.send(Op.Welcome, Buffer.concat([u16(0), welcome]));
    this.#botKeyPackage = undefined;
    this.formed = true;
  }

  #change(proposal: Buffer): Buffer | undefined {
    const members = [...this.people.values()];
    const proposals = this.#sender.propose(this.channel, members[0].epoch, [proposal]);
    this.send(Op.Proposals, Buffer.concat([Buffer.of(APPEND), proposals]));
    const [{ commit, welcome }] = members.map((member) => member.processProposals(APPEND, proposals));
    for (const member of members) member.processCommit(commit);
    this.send(Op.AnnounceCommit, Buffer.concat([u16(++this.#transition), commit]));
    return welcome;
  }
}
