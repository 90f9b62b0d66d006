import { z } from "zod";
import { waitAtMost } from "../../base/deadline.ts";
import { type Api, type Identity, isOrgWide } from "./api.ts";
import type { Channels } from "./channels.ts";
import { Lookup } from "./lookup.ts";
import type { People } from "./people.ts";
import { mentionsIn, readable, unnamedChannelsIn, unnamedGroupsIn } from "./text.ts";

const MOST_OF_A_KIND = 20;
const WAIT_MS = 1500;
const NAME_MS = 60 * 60_000;

const Groups = z.object({ usergroups: z.array(z.object({ id: z.string(), handle: z.string().nullish() })) });
const BotInfo = z.object({ bot: z.object({ name: z.string().nullish() }) });

/** Slack sends references to people, channels and groups as ids, where the writer saw names. */
export class Names {
  /** By workspace, which only an org-wide token names. */
  readonly #groups: Lookup<z.infer<typeof Groups>>;
  readonly #bots: Lookup<z.infer<typeof BotInfo>>;

  constructor(
    api: Api,
    private readonly self: () => Promise<Identity>,
    private readonly people: People,
    private readonly channels: Channels,
  ) {
    this.#groups = new Lookup((team) => api.read("usergroups.list", { team_id: team || undefined }, Groups));
    this.#bots = new Lookup((bot) => api.read("bots.info", { bot }, BotInfo));
  }

  /** For a bot whose message does not name it, as an incoming webhook's may not. Undefined if Slack does not say soon. */
  async ofBot(id: string): Promise<string | undefined> {
    let name: string | undefined;
    const lookUp = async () => {
      name = id.startsWith("B")
        ? ((await this.#bots.get(id, NAME_MS)).bot.name ?? undefined)
        : await this.people.name(id, NAME_MS);
    };
    await waitAtMost(WAIT_MS, Promise.allSettled([lookUp()]));
    return name;
  }

  /** Markup as it reads in a channel. A name that cannot be had quickly stays an id, so that no message is held up. */
  async spellOut(markup: string, channel: string): Promise<string> {
    const names = new Map<string, string>();
    const lookUp = (ids: string[], nameOf: (id: string) => Promise<string | null | undefined>) =>
      [...new Set(ids)].slice(0, MOST_OF_A_KIND).map(async (id) => {
        const name = await nameOf(id);
        if (name) names.set(id, name);
      });
    const lookups = [
      ...lookUp(mentionsIn(markup), (id) => this.people.name(id, NAME_MS)),
      ...lookUp(unnamedChannelsIn(markup), (id) => this.channels.name(id, channel)),
      ...lookUp(unnamedGroupsIn(markup), (id) => this.#handleOf(id, channel)),
    ];
    if (lookups.length > 0) await waitAtMost(WAIT_MS, Promise.allSettled(lookups));
    return readable(markup, names);
  }

  /** A user group's handle. An app without the scope to list groups knows a group only by its id. */
  async groupName(id: string, channel: string): Promise<string | undefined> {
    if (!id.startsWith("S")) return undefined;
    return (await this.#handleOf(id, channel).catch(() => undefined)) ?? `the group ${id}`;
  }

  async #handleOf(group: string, channel: string): Promise<string | null | undefined> {
    const [workspace = ""] = isOrgWide(await this.self()) ? await this.channels.workspaces(channel) : [];
    return (await this.#groups.get(workspace, NAME_MS)).usergroups.find(({ id }) => id === group)?.handle;
  }
}
