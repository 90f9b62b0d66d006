import { digest } from "../../base/ids.ts";
import type { Target } from "../../base/place.ts";
import type { Session } from "../../sessions/session.ts";
import { asStoreFault } from "../../sessions/store-fault.ts";
import type { Records } from "../../store/log.ts";
import { surplusOf } from "./diff.ts";
import type { Layout } from "./layout.ts";
import { finishPost, type PostedMessage, postOfKey, type Screen } from "./screen.ts";
import { channelOf } from "./threads.ts";
import type { WantedMessage } from "./views/wanted-message.ts";

/**
 * One session's screen record, and every change to it. Only "a post has begun" must be stored before it happens;
 * whatever else a crash loses is found out again, or done again harmlessly.
 */
export class ScreenRecord {
  #unsaved = false;

  constructor(
    private readonly session: Session,
    readonly screen: Screen,
    private readonly screens: Records<Screen>,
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

  /** A gateway that stood in while this one was frozen may have posted the item already. Its record then counts. */
  async catchUp({ key, post }: WantedMessage): Promise<boolean> {
    const stored = await this.screens.get(this.session.id).catch(asStoreFault);
    if (!stored) return false;
    const theirs = stored.marks[key];
    const hasLanded = theirs?.id !== undefined && theirs.generation >= this.markOf(key).generation;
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

  /** Where a call about this item or, for "remove", this message must go. */
  targetOf(operation: string, key: string): Target {
    const { place } = this.session;
    if (operation === "remove") return this.screen.replacedInChannel?.includes(key) ? channelOf(place) : place;
    const isNew = operation === "post" || operation === "upload";
    return (isNew ? this.usesChannel : this.markOf(key).inChannel) ? channelOf(place) : place;
  }

  markOf(key: string): PostedMessage {
    return this.screen.marks[key] ?? { generation: 0 };
  }

  mark(key: string, mark: PostedMessage): void {
    this.screen.marks[key] = mark;
    this.#unsaved = true;
  }

  postKey(key: string): string {
    return digest(`${this.session.id}:${key}:${this.markOf(key).generation}`);
  }

  posting(key: string): void {
    this.mark(key, { ...this.markOf(key), postingAt: Date.now(), inChannel: this.usesChannel || undefined });
  }

  landed(key: string, shown: Pick<PostedMessage, "id" | "hash" | "writtenAt">): void {
    const { generation, replaces, inChannel } = this.markOf(key);
    if (replaces) this.screen.litter.push(replaces);
    this.mark(key, { generation, inChannel, ...shown });
  }

  notLanded(key: string): void {
    this.mark(key, { ...this.markOf(key), postingAt: undefined });
  }

  /** The item is to be posted anew. With `stillUp`, its message is removed once that has happened. */
  renew(key: string, stillUp: boolean): void {
    const { generation, id, inChannel } = this.markOf(key);
    if (stillUp && id && inChannel) this.screen.replacedInChannel = [...(this.screen.replacedInChannel ?? []), id];
    this.mark(key, { generation: generation + 1, replaces: stillUp ? id : undefined });
  }

  /** The item's message, if it has one, is to be removed. */
  discard(key: string): void {
    if (this.markOf(key).id) this.renew(key, true);
    const { replaces, ...mark } = this.markOf(key);
    if (!replaces) return;
    this.screen.litter.push(replaces);
    this.mark(key, mark);
  }

  /** Turns the messages that no item stands for into litter. */
  discardSurplus(items: WantedMessage[]): void {
    for (const [key, { postingAt }] of surplusOf(items, this.screen)) if (postingAt === undefined) this.discard(key);
  }

  removed(message: string): void {
    const { litter, replacedInChannel } = this.screen;
    const isOther = (id: string) => id !== message;
    this.update({ litter: litter.filter(isOther), replacedInChannel: replacedInChannel?.filter(isOther) });
  }

  /** Lays a post out anew from `item` on. Its later pages are posted again, so that they stay in order. */
  layOut({ post, page }: WantedMessage, layout: Layout): void {
    this.update({ layouts: { ...this.screen.layouts, [post]: layout } });
    for (const [key, { id }] of Object.entries(this.screen.marks)) {
      if (id && postOfKey(key) === post && Number(key.split(".")[1]) > page) this.renew(key, true);
    }
  }

  finish(post: number): void {
    finishPost(this.screen, post);
    this.#unsaved = true;
  }
}
