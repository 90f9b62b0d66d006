import { type Card, isOpen } from "../../agent/log/state.ts";
import type { Session } from "../../sessions/session.ts";
import { asStoreFault } from "../../sessions/store-fault.ts";
import { type CardRecipients, isCopy, postOfKey } from "./screen.ts";
import type { ScreenRecord } from "./screen-record.ts";
import type { WantedMessage } from "./views/wanted-message.ts";

/** A card is posted again this often at most, so that the bot does not fight another app that deletes it. */
const MOST_REPOSTS = 10;

interface OpenCardsDeps {
  session: Session;
  record: ScreenRecord;
  recipientsOf(session: Session, card: Card): Promise<CardRecipients>;
  wasDeleted(message: string): boolean;
  /** Durably has the thread synced at that time. */
  syncAt(time: number): Promise<void>;
}

/** Sees to it that one thread's open cards do not wait unseen. */
export class OpenCards {
  readonly #timers = new Set<number>();

  constructor(private readonly deps: OpenCardsDeps) {}

  /** Records whom each new card is for. Of the cards that come together for the same people, only the first calls them. */
  async findRecipients(): Promise<void> {
    const { session, record, recipientsOf } = this.deps;
    const { from, recipients = {} } = record.screen;
    const cards = session.state.posts
      .slice(from)
      .flatMap((post, offset) => (post.type === "card" && isOpen(post.card) ? { ...post, index: from + offset } : []))
      .filter(({ index }) => !recipients[index]);
    if (!cards.length) return;
    const found = await Promise.all(
      cards.map(async ({ card, index }) => [index, await recipientsOf(session, card)] as const),
    );
    const called = new Set<string>();
    for (const [index, each] of found) {
      const ids = each.approvers.flat();
      record.setRecipients(index, { ...each, calledWithEarlier: ids.every((id) => called.has(id)) });
      for (const id of ids) called.add(id);
    }
  }

  /** Has a deleted message of an open card posted again, and the rest of that card with it, so that it stays in order. */
  restoreDeleted(allWanted: WantedMessage[]): boolean {
    const { record, wasDeleted } = this.deps;
    const shown = allWanted.filter(({ key, card }) => isOpen(card) && record.postedAs(key).id);
    const isGone = ({ key }: WantedMessage) => wasDeleted(record.postedAs(key).id ?? "");
    const first = shown.find((wanted) => isGone(wanted) && record.postedAs(wanted.key).generation < MOST_REPOSTS);
    if (!first) return false;
    for (const wanted of shown.slice(shown.indexOf(first))) {
      const { key } = wanted;
      if (postOfKey(key) === first.post && isCopy(key) === isCopy(first.key)) record.repost(key, !isGone(wanted));
    }
    return true;
  }

  /** Sets a timer for each reminder that is still to come, so that nothing has to stay in memory for it. */
  async setReminders(allWanted: WantedMessage[], now: number): Promise<void> {
    for (const { kind, postFrom } of allWanted) {
      if (kind !== "notification" || postFrom <= now || !Number.isFinite(postFrom) || this.#timers.has(postFrom))
        continue;
      await this.deps.syncAt(postFrom).catch(asStoreFault);
      this.#timers.add(postFrom);
    }
  }
}
