import { digest } from "../../base/ids.ts";
import type { Target } from "../../base/place.ts";
import type { Session } from "../../sessions/session.ts";
import { asStoreFault } from "../../sessions/store-fault.ts";
import type { Records } from "../../store/log.ts";
import { channelOf } from "./channel-fallback.ts";
import { surplusOf } from "./diff.ts";
import type { Layout } from "./layout.ts";
import { type CardRecipients, isCopy, type PostedMessage, postOfKey, type Screen } from "./screen.ts";
import type { WantedMessage } from "./views/wanted-message.ts";

/**
 * One session's stored `Screen`, and every change to it. Only the start of a post must be saved before the call.
 * Whatever else a crash loses is found out again, or done again harmlessly.
 */
export class ScreenRecord {
  #unsaved = false;

  constructor(
    private readonly session: Session,
    readonly screen: Screen,
    private readonly screens: Records<Screen>,
    private readonly restoredAt: number,
  ) {}

  async save(): Promise<void> {
    if (!this.#unsaved) return;
    await this.screens.set(this.session.id, this.screen).catch(asStoreFault);
    this.#unsaved = false;
  }

  update(changes: Partial<Screen>): void {
    Object.assign(this.screen, changes);
    this.#unsaved = true;
  }

  /** Another gateway may have posted the message while this one was frozen. If so, its record replaces ours. */
  async adoptIfAhead({ key, post }: WantedMessage): Promise<boolean> {
    const stored = await this.screens.get(this.session.id).catch(asStoreFault);
    if (!stored) return false;
    const theirs = stored.marks[key];
    const hasLanded = theirs?.id !== undefined && theirs.generation >= this.postedAs(key).generation;
    const isAhead = stored.from > post || stored.done.includes(post) || hasLanded;
    if (isAhead) Object.assign(this.screen, stored);
    return isAhead;
  }

  /** Whether new messages go to the channel. */
  get usesChannel(): boolean {
    return this.screen.channelForRuns !== undefined;
  }

  /** Each run that is asked for after a move to the channel tries the thread again. */
  retryThread(): void {
    const later = this.usesChannel ? this.session.state.runs.slice(this.screen.channelForRuns) : [];
    if (later.some(({ startedAt }) => startedAt !== undefined)) this.update({ channelForRuns: undefined });
  }

  setRecipients(post: number, recipients: CardRecipients): void {
    this.update({ recipients: { ...this.screen.recipients, [post]: recipients } });
  }

  #approvalChannelOf(key: string): string | undefined {
    return isCopy(key) ? this.screen.recipients?.[postOfKey(key)]?.copy?.channel : undefined;
  }

  /** Whether an op's call goes to the thread, to its channel or to the approval channel. */
  targetOf(operation: string, key: string): Target {
    const { place } = this.session;
    const channel = operation === "remove" ? this.screen.replacedCopies?.[key] : this.#approvalChannelOf(key);
    if (channel !== undefined) return { channel };
    if (operation === "remove") return this.screen.replacedInChannel?.includes(key) ? channelOf(place) : place;
    const isNew = operation === "post" || operation === "upload";
    return (isNew ? this.usesChannel : this.postedAs(key).inChannel) ? channelOf(place) : place;
  }

  postedAs(key: string): PostedMessage {
    return this.screen.marks[key] ?? { generation: 0 };
  }

  #set(key: string, posted: PostedMessage): void {
    this.screen.marks[key] = posted;
    this.#unsaved = true;
  }

  amend(key: string, changes: Partial<PostedMessage>): void {
    this.#set(key, { ...this.postedAs(key), ...changes });
  }

  /** The name under which the platform can find the post again. A restored log fills the same positions anew. */
  postKey(key: string): string {
    const restore = this.restoredAt ? `:${this.restoredAt}` : "";
    return digest(`${this.session.id}:${key}:${this.postedAs(key).generation}${restore}`);
  }

  landed(key: string, shown: Pick<PostedMessage, "id" | "hash" | "writtenAt">): void {
    const { generation, replaces, inChannel } = this.postedAs(key);
    if (replaces) this.screen.litter.push(replaces);
    this.#set(key, { generation, inChannel, ...shown });
  }

  /** Has the message posted anew. With `stillUp`, the old copy is removed once the new one has landed. */
  repost(key: string, stillUp: boolean): void {
    const { generation, id, inChannel } = this.postedAs(key);
    if (stillUp && id && inChannel) this.screen.replacedInChannel = [...(this.screen.replacedInChannel ?? []), id];
    const channel = this.#approvalChannelOf(key);
    if (stillUp && id && channel) this.screen.replacedCopies = { ...this.screen.replacedCopies, [id]: channel };
    this.#set(key, { generation: generation + 1, replaces: stillUp ? id : undefined });
  }

  /** Has the message removed, if it is up. */
  discard(key: string): void {
    if (this.postedAs(key).id) this.repost(key, true);
    const { replaces, ...posted } = this.postedAs(key);
    if (!replaces) return;
    this.screen.litter.push(replaces);
    this.#set(key, posted);
  }

  discardSurplus(allWanted: WantedMessage[]): void {
    for (const [key, { postingAt }] of surplusOf(allWanted, this.screen))
      if (postingAt === undefined) this.discard(key);
  }

  removed(message: string): void {
    const { litter, replacedInChannel } = this.screen;
    delete this.screen.replacedCopies?.[message];
    const isOther = (id: string) => id !== message;
    this.update({ litter: litter.filter(isOther), replacedInChannel: replacedInChannel?.filter(isOther) });
  }

  /** Lays a post out anew from this page on. Its later pages are posted again, so that they stay in order. */
  layOut({ post, page }: WantedMessage, layout: Layout): void {
    this.update({ layouts: { ...this.screen.layouts, [post]: layout } });
    for (const [key, { id }] of Object.entries(this.screen.marks)) {
      if (id && postOfKey(key) === post && Number(key.split(".")[1]) > page) this.repost(key, true);
    }
  }

  finish(post: number): void {
    const { screen } = this;
    for (const key of Object.keys(screen.marks)) if (postOfKey(key) === post) delete screen.marks[key];
    delete screen.layouts?.[post];
    delete screen.recipients?.[post];
    screen.done.push(post);
    while (screen.done.includes(screen.from)) screen.from++;
    this.update({ done: screen.done.filter((index) => index > screen.from) });
  }
}
