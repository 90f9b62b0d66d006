import { z } from "zod";
import { type ChannelFacts, PlatformError } from "../../channels/adapter.ts";
import { type Api, type Identity, isDirect, isOrgWide, slackId } from "./api.ts";
import type { Channels } from "./channels.ts";
import { Lookup } from "./lookup.ts";
import { type People, SlackUser, standingOf } from "./people.ts";
import { readable } from "./text.ts";

const PAGE_LENGTH = 1000;
const MOST_PAGES = 10;
const MEMBERS_MS = 30_000;
const FRESH_MS = 3000;
/** users.list and conversations.list allow 20 calls a minute. */
const DIRECTORY_MS = 5 * 60_000;
/** users.info allows 100 calls a minute, and the checks of people's rights need those more. */
const MOST_LOOK_UPS = 25;

const Paged = z.looseObject({ response_metadata: z.object({ next_cursor: z.string().optional() }).optional() });

/** Who can see Slack's channels. Ids are bare. */
export class Audience {
  readonly #members: Lookup<string[]>;
  readonly #public: Lookup<{ id: string; name: string }[]>;
  readonly #directory: Lookup<Map<string, SlackUser>>;

  constructor(
    private readonly api: Api,
    private readonly self: () => Promise<Identity>,
    private readonly channels: Channels,
    private readonly people: People,
  ) {
    this.#members = new Lookup((channel) => this.#list("conversations.members", { channel }, "members", z.string()));
    this.#public = new Lookup((team) => {
      const query = { team_id: team || undefined, types: "public_channel", exclude_archived: true };
      return this.#list("conversations.list", query, "channels", z.object({ id: z.string(), name: z.string() }));
    });
    this.#directory = new Lookup(async (team) => {
      const users = await this.#list(
        "users.list",
        { team_id: team || undefined },
        "members",
        SlackUser.extend({ id: z.string() }),
      );
      return new Map(users.map((user) => [user.id, user]));
    });
  }

  async facts(channel: string, fresh = false): Promise<ChannelFacts> {
    if (isDirect(channel)) return { visibility: "direct", communities: [] };
    const { name, topic, is_private, is_im, is_mpim } = await this.channels.info(channel, fresh ? FRESH_MS : undefined);
    const workspaces = await this.channels.workspaces(channel);
    return {
      name: name ?? undefined,
      topic: readable(topic?.value ?? "", new Map()) || undefined,
      visibility: is_im || is_mpim ? "direct" : is_private === false ? "public" : "private",
      communities: workspaces.length ? workspaces : [(await this.self()).team_id],
    };
  }

  async publicChannelNamed(name: string, near: string): Promise<string | undefined> {
    const all = await this.#public.get(await this.#workspaceOf(near), DIRECTORY_MS);
    const found = all.find((channel) => channel.name === name);
    return found && slackId(found.id);
  }

  async hasOutsiders(channel: string): Promise<boolean> {
    const { is_ext_shared, is_pending_ext_shared } = await this.channels.info(channel, FRESH_MS);
    if (is_ext_shared || is_pending_ext_shared) return true;
    const [self, members] = await Promise.all([this.self(), this.#members.get(channel, FRESH_MS)]);
    const workspace = await this.#workspaceOf(channel);
    const listed = members.length > MOST_LOOK_UPS ? await this.#directory.get(workspace, DIRECTORY_MS) : undefined;
    const unlisted = members.filter((id) => !listed?.has(id));
    if (unlisted.length > MOST_LOOK_UPS) return true;
    const users = await Promise.all(members.map((id) => listed?.get(id) ?? this.people.account(id)));
    return users.some((user) => !user.is_bot && !user.deleted && !standingOf(user, self).member);
  }

  async canSee(user: string, channel: string): Promise<boolean> {
    // Slack says whose DM it is only with a scope that nothing else needs.
    if (isDirect(channel)) return false;
    const [{ visibility, communities }, account, self] = await Promise.all([
      this.facts(channel),
      this.people.account(user),
      this.self(),
    ]);
    const { member, workspaces } = standingOf(account, self);
    if (visibility === "public" && member && workspaces.some((each) => communities.includes(each))) return true;
    return (await this.#members.get(channel, MEMBERS_MS)).includes(user);
  }

  /** Only an org-wide token names a workspace when it asks for a list. */
  async #workspaceOf(channel: string): Promise<string> {
    return (isOrgWide(await this.self()) && (await this.channels.workspaces(channel))[0]) || "";
  }

  async #list<Item>(
    method: string,
    args: Record<string, unknown>,
    key: string,
    item: z.ZodType<Item>,
  ): Promise<Item[]> {
    const items: Item[] = [];
    let cursor: string | undefined;
    for (let pages = 0; pages < MOST_PAGES; pages++) {
      const page = await this.api.read(method, { ...args, limit: PAGE_LENGTH, cursor }, Paged);
      items.push(...z.array(item).parse(page[key]));
      cursor = page.response_metadata?.next_cursor;
      if (!cursor) return items;
    }
    throw new PlatformError("refused", `Slack's answer to ${method} is too long to go through.`);
  }
}
