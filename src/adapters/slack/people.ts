import { z } from "zod";
import { bareId } from "../../base/place.ts";
import type { Person } from "../../channels/adapter.ts";
import { type Api, type Identity, isOrgWide, refusedWith, slackId } from "./api.ts";
import type { Channels } from "./channels.ts";
import { Lookup } from "./lookup.ts";

const PERSON_MS = 5 * 60_000;
const FRESH_MS = 3000;
/** usergroups.users.list allows one call in 3 s, which all groups share. */
const GROUP_MS = 3500;
/** What that leaves of the limit. */
const WORDING_MS = 25_000;

const flag = z.boolean().nullish();
const text = z.string().nullish();
export const SlackUser = z.object({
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
});
export type SlackUser = z.infer<typeof SlackUser>;
const UserInfo = z.object({ user: SlackUser });
const Members = z.object({ users: z.array(z.string()) });

const nameOf = (user: SlackUser) =>
  user.profile?.display_name || user.profile?.real_name || user.real_name || user.name;

/** On Enterprise Grid, a person's `team_id` can be the organisation's instead of a workspace's. */
const workspacesOf = ({ team_id, enterprise_user }: SlackUser): string[] =>
  [...new Set([team_id ?? "", ...(enterprise_user?.teams ?? [])])].filter((team) => team.startsWith("T"));

/** How an account relates to the bot's workspace and organisation. */
export function standingOf(user: SlackUser, self: Identity) {
  // On Enterprise Grid, a colleague's home may be another workspace of the same organisation.
  const grid = self.enterprise_id && user.enterprise_user?.enterprise_id === self.enterprise_id;
  const organisation = grid ? user.enterprise_user : undefined;
  const here = user.team_id === self.team_id || Boolean(organisation?.teams?.includes(self.team_id));
  const barred = user.deleted || user.is_bot || user.is_restricted || user.is_ultra_restricted || user.is_stranger;
  return { organisation, here, member: !barred && (here || Boolean(organisation)), workspaces: workspacesOf(user) };
}

/** Looks up people and groups, and caches the answers to stay within Slack's rate limits. */
export class People {
  readonly #users: Lookup<SlackUser>;
  /** By group. With an org-wide token the key also names a workspace, and the list is empty if that has no such group. */
  readonly #groups: Lookup<Set<string>>;
  /** Kept apart, so that a list which was read to word a card never decides the click that follows. */
  readonly #groupsForWording: Lookup<Set<string>>;

  constructor(
    api: Api,
    private readonly self: () => Promise<Identity>,
    private readonly channels: Channels,
  ) {
    this.#users = new Lookup(async (user) => (await api.read("users.info", { user }, UserInfo)).user);
    const membersOf = async (key: string): Promise<Set<string>> => {
      const [usergroup, team_id] = key.split(" ");
      try {
        return new Set((await api.read("usergroups.users.list", { usergroup, team_id }, Members)).users);
      } catch (error) {
        if (team_id && refusedWith(error, ["no_such_subteam", "team_access_not_granted"])) return new Set();
        throw error;
      }
    };
    this.#groups = new Lookup(membersOf);
    this.#groupsForWording = new Lookup(membersOf);
  }

  account(bareUser: string): Promise<SlackUser> {
    return this.#users.get(bareUser, PERSON_MS);
  }

  async name(bareUser: string, maxAgeMs: number): Promise<string | undefined> {
    return nameOf(await this.#users.get(bareUser, maxAgeMs)) ?? undefined;
  }

  async person(id: string, channel: string, fresh = false): Promise<Person> {
    const user = await this.#users.get(bareId(id), fresh ? FRESH_MS : PERSON_MS);
    const self = await this.self();
    const { organisation, here, member } = standingOf(user, self);
    const leadsWorkspace = async () =>
      (user.is_admin || user.is_owner) && (isOrgWide(self) ? this.#belongsTo(user, channel) : here);
    return {
      id: slackId(bareId(id)),
      name: nameOf(user) || bareId(id),
      timezone: user.tz ?? undefined,
      member,
      admin: member && Boolean(organisation?.is_admin || organisation?.is_owner || (await leadsWorkspace())),
    };
  }

  /** One group that has the person is enough, even if another cannot be read. */
  async inGroup(user: string, groups: string[], forWording = false): Promise<boolean> {
    let keys = groups.filter((group) => group.startsWith("slack:S")).map(bareId);
    if (keys.length > 0 && isOrgWide(await this.self())) {
      // An org-wide token must name the group's workspace. A group that has the person is in one of theirs.
      const workspaces = workspacesOf(await this.#users.get(bareId(user), PERSON_MS));
      keys = keys.flatMap((group) => workspaces.map((workspace) => `${group} ${workspace}`));
    }
    const known = forWording ? this.#groupsForWording : this.#groups;
    const maxAgeMs = (forWording ? WORDING_MS : GROUP_MS) * Math.max(1, known.size);
    const lists = await Promise.allSettled(keys.map((key) => known.get(key, maxAgeMs)));
    if (lists.some((list) => list.status === "fulfilled" && list.value.has(bareId(user)))) return true;
    for (const list of lists) if (list.status === "rejected") throw list.reason;
    return false;
  }

  /**
   * Whether the channel is in the workspace where this person is an admin. With an org-wide token, the admin flag is
   * about the person's home workspace. If Slack names no home, the channel must be in all their workspaces.
   */
  async #belongsTo(user: SlackUser, channel: string): Promise<boolean> {
    if (!bareId(channel)) return false;
    const theirs = user.team_id?.startsWith("T") ? [user.team_id] : workspacesOf(user);
    const having = await this.channels.workspaces(bareId(channel));
    return theirs.length > 0 && theirs.every((workspace) => having.includes(workspace));
  }
}
