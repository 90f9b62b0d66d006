import { z } from "zod";
import { costOf } from "../agent/models/model.ts";
import type { Nano } from "../base/money.ts";
import type { Row } from "./entries.ts";

export const Share = z.object({ calls: z.number(), unpriced: z.number(), cost: z.number() });
export type Share = z.infer<typeof Share>;

export const Tally = Share.extend({
  estimated: z.number(),
  /** What caching took off the bill; negative while more has been written than read. */
  saved: z.number(),
  input: z.number(),
  cachedInput: z.number(),
  cacheWrite: z.number(),
  output: z.number(),
});
export type Tally = z.infer<typeof Tally>;

const TALLY_FIELDS = Tally.keyof().options;

export function sumTallies(tallies: Iterable<Tally>): Tally {
  const sum = {
    calls: 0,
    unpriced: 0,
    cost: 0,
    estimated: 0,
    saved: 0,
    input: 0,
    cachedInput: 0,
    cacheWrite: 0,
    output: 0,
  };
  for (const tally of tallies) for (const field of TALLY_FIELDS) sum[field] += tally[field];
  return sum;
}

export const shareOf = ({ cost }: Row): Share => ({ calls: 1, unpriced: cost === null ? 1 : 0, cost: cost ?? 0 });

export const addShares = (one: Share, other: Share | undefined): Share =>
  other
    ? { calls: one.calls + other.calls, unpriced: one.unpriced + other.unpriced, cost: one.cost + other.cost }
    : one;

export const costliestFirst = <T extends Share>(shares: Iterable<[string, T]>): [string, T][] =>
  [...shares].sort(([, one], [, other]) => other.cost - one.cost || other.calls - one.calls);

export function tallyOf(row: Row): Tally {
  const { usage, price, cost } = row;
  const audio = price?.audio && { ...price.audio, cachedInput: price.audio.input };
  const saved = price
    ? costOf(usage, { ...price, cachedInput: price.input, cacheWrite: price.input, audio }) - (cost ?? 0)
    : 0;
  return { ...usage, ...shareOf(row), estimated: row.estimated ? 1 : 0, saved };
}

/** Simulated spend is kept under names of its own, so no sum can mix it with real spend. */
const keptApart = (name: string, simulated: boolean): string => (simulated ? `simulated ${name}` : name);

export const accountOf = ({ channel, simulated }: Pick<Row, "channel" | "simulated">): string =>
  keptApart(channel, simulated);

const personOf = (user: string, simulated: boolean): string => keptApart(`person ${user}`, simulated);

/** The names that a call's cost is added to, and that caps are set on. */
export const subjectsOf = ({ channel, user, simulated }: Pick<Row, "channel" | "user" | "simulated">) => ({
  bot: keptApart("bot", simulated),
  channel: keptApart(`channel ${channel}`, simulated),
  person: personOf(user, simulated),
});

/** One channel's real or simulated spend. */
export interface Account {
  channel: string;
  simulated: boolean;
  /** By the provider's id, which the invoice shows: a name in the config may be given to another model. */
  models: Map<string, Tally>;
  people: Map<string, Share & { name: string }>;
}

export const StoredAccount = z.object({
  channel: z.string(),
  simulated: z.boolean(),
  models: z.array(z.tuple([z.string(), Tally])),
  people: z.array(z.tuple([z.string(), Share.extend({ name: z.string() })])),
});
type StoredAccount = z.infer<typeof StoredAccount>;

/** Sums of rows. Its size follows the number of channels, models and people, never the number of calls or threads. */
export class Totals {
  readonly accounts = new Map<string, Account>();
  readonly #spent = new Map<string, Nano>();

  spentBy(subject: string): Nano {
    return this.#spent.get(subject) ?? 0;
  }

  add(row: Row): void {
    const { channel, simulated, modelId, user, userName: name } = row;
    this.merge({ channel, simulated, models: [[modelId, tallyOf(row)]], people: [[user, { ...shareOf(row), name }]] });
  }

  merge({ channel, simulated, models, people }: Account | StoredAccount): void {
    const key = accountOf({ channel, simulated });
    const account: Account = this.accounts.get(key) ?? { channel, simulated, models: new Map(), people: new Map() };
    this.accounts.set(key, account);
    for (const [model, tally] of models) {
      const before = account.models.get(model);
      account.models.set(model, sumTallies(before ? [before, tally] : [tally]));
    }
    let cost = 0;
    for (const [user, share] of people) {
      const { calls, unpriced, cost: sum } = addShares(share, account.people.get(user));
      account.people.set(user, { calls, unpriced, cost: sum, name: share.name });
      this.#spend(personOf(user, simulated), share.cost);
      cost += share.cost;
    }
    const subjects = subjectsOf({ channel, simulated, user: "" });
    this.#spend(subjects.channel, cost);
    this.#spend(subjects.bot, cost);
  }

  #spend(subject: string, cost: Nano): void {
    this.#spent.set(subject, this.spentBy(subject) + cost);
  }

  stored(): StoredAccount[] {
    return [...this.accounts.values()].map((one) => ({ ...one, models: [...one.models], people: [...one.people] }));
  }
}
