import { z } from "zod";
import { pause } from "../../base/async.ts";
import { bareId, type Person, PlatformError } from "../../channels/adapter.ts";
import { type Api, type Identity, slackId } from "./api.ts";

const PERSON_MS = 5 * 60_000;
const FRESH_MS = 3000;
/** usergroups.users.list allows one call in 3 s, which all groups share. */
const GROUP_MS = 3500;
const NAMES = { most: 20, waitMs: 1500, ageMs: 60 * 60_000 };
const CACHE_SIZE = 5000;

const flag = z.boolean().nullish();
const text = z.string().nullish();
const UserInfo = z.object({
  user: z.object({
    team_id: text,
    name: text,
    real_name: text,
    tz: text,
    profile: z.object({ display_name: text, real_name: text }).nullish(),
    deleted: flag,
    is_bot: flag,
    is_restricted: flag,
    is_ultra_restricted: flag,
    is_stranger: flag,
    is_admin: flag,
    is_owner: flag,
    enterprise_user: z
      .object({ enterprise_id: text, is_admin: flag, is_owner: flag, teams: z.array(z.string()).nullish() })
      .nullish(),
  }),
});
const Members = z.object({ users: z.array(z.string()) });

/** Remembers answers, and lets askers share a call in flight. A failure is not remembered, but a rate limit is. */
class Lookup<T> {
  readonly #answers = new Map<string, { at: number; value: Promise<T> }>();
  #limitedUntil = 0;

  constructor(private readonly load: (id: string) => Promise<T>) {}

  get size(): number {
    return this.#answers.size;
  }

  get(id: string, maxAgeMs: number): Promise<T> {
    const now = Date.now();
    const known = this.#answers.get(id);
    if (known && now - known.at < maxAgeMs) return known.value;
    if (now < this.#limitedUntil)
      return Promise.reject(new PlatformError("limited", "Slack is limiting look-ups.", this.#limitedUntil - now));

    const entry = { at: now, value: this.load(id) };
    this.#answers.delete(id);
    this.#answers.set(id, entry);
    const [oldest] = this.#answers.keys();
    if (oldest && this.#answers.size > CACHE_SIZE) this.#answers.delete(oldest);
    entry.value.catch((error) => {
      if (this.#answers.get(id) === entry) this.#answers.delete(id);
      if (error instanceof PlatformError && error.kind === "limited")
        this.#limitedUntil = Date.now() + error.retryAfterMs;
    });
    return entry.value;
  }
}

function personOf(id: string, { user }: z.infer<typeof UserInfo>, self: Identity): Person {
  // On Enterprise Grid, a colleague's home may be another workspace of the same organisation.
  const grid = self.enterprise_id && user.enterprise_user?.enterprise_id === self.enterprise_id;
  const organisation = grid ? user.enterprise_user : undefined;
  const here = user.team_id === self.team_id || Boolean(organisation?.teams?.includes(self.team_id));
  const barred = user.deleted || user.is_bot || user.is_restricted || user.is_ultra_restricted || user.is_stranger;
  const member = !barred && (here || Boolean(organisation));
  const leads = (here && (user.is_admin || user.is_owner)) || organisation?.is_admin || organisation?.is_owner;
  return {
    id: slackId(id),
    name: user.profile?.display_name || user.profile?.real_name || user.real_name || user.name || id,
    timezone: user.tz ?? undefined,
    member,
    admin: member && Boolean(leads),
  };
}

/** Who people are, within Slack's limits on asking. */
export class People {
  readonly #users: Lookup<Person>;
  readonly #groups: Lookup<Set<string>>;

  constructor(api: Api, self: () => Promise<Identity>) {
    this.#users = new Lookup(async (user) =>
      personOf(user, await api.ask("users.info", { user }, UserInfo), await self()),
    );
    this.#groups = new Lookup(
      async (usergroup) => new Set((await api.ask("usergroups.users.list", { usergroup }, Members)).users),
    );
  }

  person(user: string, fresh = false): Promise<Person> {
    return this.#users.get(bareId(user), fresh ? FRESH_MS : PERSON_MS);
  }

  /** One group that has the person is enough, even if another cannot be read. */
  async inGroup(user: string, groups: string[]): Promise<boolean> {
    const maxAgeMs = GROUP_MS * Math.max(1, this.#groups.size);
    const lists = await Promise.allSettled(
      groups.filter((group) => group.startsWith("slack:S")).map((group) => this.#groups.get(bareId(group), maxAgeMs)),
    );
    if (lists.some((list) => list.status === "fulfilled" && list.value.has(bareId(user)))) return true;
    for (const list of lists) if (list.status === "rejected") throw list.reason;
    return false;
  }

  /** The names of these bare ids, as far as they can be had quickly. A missing name must not hold up a message. */
  async names(ids: string[]): Promise<Map<string, string>> {
    const names = new Map<string, string>();
    if (ids.length === 0) return names;
    const lookups = [...new Set(ids)]
      .slice(0, NAMES.most)
      .map(async (id) => names.set(id, (await this.#users.get(id, NAMES.ageMs)).name));
    const waiting = new AbortController();
    await Promise.race([Promise.allSettled(lookups), pause(NAMES.waitMs, waiting.signal)]);
    waiting.abort();
    return names;
  }
}
