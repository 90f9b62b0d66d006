import type { Logger } from "pino";
import { SETTLED_BY } from "../../agent/log/card-request.ts";
import { dayOf, daysIn, formatTime, monthOf } from "../../base/calendar.ts";
import { formatDollars, toNano } from "../../base/money.ts";
import { platformOf } from "../../base/place.ts";
import { grouped } from "../../base/text.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { formatSpend } from "../../ledger/spend.ts";
import { accountsOver, totalOf, totalOver } from "../../ledger/summary.ts";
import { type Account, accountOf } from "../../ledger/totals.ts";
import type { Adapter, Home, ListItem } from "../adapter.ts";
import type { Access } from "../inbound/access.ts";
import { wouldCount } from "../inbound/decide-card.ts";
import {
  itemOf,
  MOST_LISTED,
  type PendingCard,
  type PendingCardsDeps,
  pendingCards,
  STILL_INDEXING,
  UNCHECKED,
} from "./pending-cards.ts";
import { type MaySee, seenByPerson } from "./visibility.ts";

// Each card that is judged costs a read of its thread, and each channel a look-up.
const MOST_JUDGED = 300;
const MOST_CHANNELS = 30;

type HomeDeps = PendingCardsDeps & {
  ledger: Ledger;
  log: Logger;
  adapterOf(channel: string): Adapter;
  accessTo(channel: string): Access;
};

/** One person's page: the cards that they can decide or asked for, and what their channels have spent. */
export class HomePage {
  readonly #maySee: MaySee;
  #unchecked = false;

  constructor(
    private readonly deps: HomeDeps,
    private readonly user: string,
    /** Their direct message with the bot. */
    private readonly direct: string,
  ) {
    this.#maySee = seenByPerson(user, { channel: direct }, deps.adapterOf, this.#leaveOut);
  }

  async build(): Promise<Home> {
    const { deps, user } = this;
    const visible = await pendingCards(deps, this.#maySee);
    const toDecide = new Set<PendingCard>();
    for (const pending of visible.slice(0, MOST_JUDGED)) {
      if (await this.#mayDecide(pending).catch(this.#leaveOut)) toDecide.add(pending);
    }
    const asked = visible.filter((pending) => pending.card.requester.id === user && !toDecide.has(pending));
    const spend = await this.#spend();
    const { timezone = deps.ledger.options.timezone } = await this.#person(this.direct);
    return {
      sections: [
        listOf("Waiting for you", [...toDecide], "No card is waiting for you."),
        ...(asked.length ? [listOf("Yours, waiting for others", asked, "")] : []),
        { title: "Spend in your channels", items: spend, note: spend.length ? "" : "Nothing this month." },
      ],
      notes: [
        `As of ${formatTime(Date.now(), timezone)}. Open this tab again to refresh it.`,
        ...(visible.length > MOST_JUDGED
          ? [`Only the oldest ${MOST_JUDGED} cards were checked for you to decide.`]
          : []),
        ...(this.#unchecked ? [UNCHECKED] : []),
        ...((await deps.index.isBuilding()) ? [STILL_INDEXING] : []),
      ],
    };
  }

  readonly #leaveOut = (error: unknown): undefined => {
    if (!this.#unchecked) this.deps.log.warn({ err: error }, "a look-up failed");
    this.#unchecked = true;
  };

  #person(channel: string) {
    return this.deps.adapterOf(channel).person(this.user, channel);
  }

  /** Whether the card still lacks something that this person can give. */
  async #mayDecide({ summary, card: { id } }: PendingCard): Promise<boolean> {
    const card = (await this.deps.sessions.open(summary.session))?.state.cards.get(id);
    if (!card) return false;
    const access = this.deps.accessTo(summary.channel);
    if (SETTLED_BY[card.request.kind] === "answer") {
      // An approver may answer too, but is waited for only if no person asked.
      if (platformOf(card.run.requester.id) === platformOf(this.user)) return card.run.requester.id === this.user;
      return access.mayApprove(await this.#person(summary.channel));
    }
    return wouldCount(access, await this.#person(summary.channel), card, summary.privacy === "direct");
  }

  /** This month's, in the channels where they could ask for /cost. Those in which they have spent come first. */
  async #spend(): Promise<ListItem[]> {
    const { ledger, accessTo, adapterOf } = this.deps;
    const today = dayOf(Date.now(), ledger.options.timezone);
    const days = await ledger.spendOn(daysIn(monthOf(today)).filter((day) => day <= today));
    const isTheirs = ({ people }: Account) => Number(people.has(this.user));
    const accounts = accountsOver(days)
      .filter(({ channel }) => platformOf(channel) === platformOf(this.user))
      .sort((a, b) => isTheirs(b) - isTheirs(a) || totalOf(b).cost - totalOf(a).cost);

    const itemsOf = async (account: Account): Promise<ListItem[]> => {
      const { channel, simulated } = account;
      const [adapter, access, direct] = [adapterOf(channel), accessTo(channel), channel === this.direct];
      if (!(await this.#maySee({ channel, privacy: "channel" }))) return [];
      if (!(await access.mayAsk(await this.#person(channel), direct))) return [];
      const name = direct ? "Direct messages" : `#${(await adapter.channelFacts?.(channel))?.name ?? channel}`;
      const figure = (tally: ReturnType<typeof totalOf>, cap: number | undefined) =>
        formatSpend({ ...tally, estimated: tally.estimated > 0, simulated }) +
        (cap === undefined ? "" : ` of ${formatDollars(toNano(cap))}`);
      const { daily, monthly } = access.policy.budget;
      const todays = totalOver(
        days.filter(({ date }) => date === today),
        accountOf(account),
      );
      return [
        { title: name, detail: `${figure(todays, daily)} today · ${figure(totalOf(account), monthly)} this month` },
      ];
    };
    const items: ListItem[] = [];
    // One at a time, since the platform limits look-ups. Other people's direct messages take none.
    for (const account of accounts) {
      if (items.length < MOST_CHANNELS) items.push(...((await itemsOf(account).catch(this.#leaveOut)) ?? []));
    }
    return items;
  }
}

const listOf = (title: string, cards: PendingCard[], ifEmpty: string): Home["sections"][number] => ({
  title,
  items: cards.slice(0, MOST_LISTED).map(itemOf),
  note: cards.length > MOST_LISTED ? `And ${grouped(cards.length - MOST_LISTED)} newer.` : cards.length ? "" : ifEmpty,
});
