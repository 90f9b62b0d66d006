import { z } from "zod";
import { type Api, isDirect, refusedWith } from "./api.ts";
import { Lookup } from "./lookup.ts";

const CHANNEL_MS = 5 * 60_000;

const flag = z.boolean().nullish();
export const ChannelInfo = z.object({
  channel: z.object({
    name: z.string().nullish(),
    topic: z.object({ value: z.string().nullish() }).nullish(),
    is_private: flag,
    is_im: flag,
    is_mpim: flag,
    is_ext_shared: flag,
    is_pending_ext_shared: flag,
    is_member: flag,
    is_archived: flag,
    context_team_id: z.string().nullish(),
    shared_team_ids: z.array(z.string()).nullish(),
  }),
});

/** What Slack says of channels. Ids are bare. */
export class Channels {
  readonly #channels: Lookup<z.infer<typeof ChannelInfo>["channel"]>;

  constructor(api: Api) {
    this.#channels = new Lookup(
      async (channel) => (await api.read("conversations.info", { channel }, ChannelInfo)).channel,
    );
  }

  info(channel: string, maxAgeMs = CHANNEL_MS) {
    return this.#channels.get(channel, maxAgeMs);
  }

  /** The bot may know a private channel that the readers of `shownIn` do not, so that one is named only in itself. */
  async name(channel: string, shownIn: string): Promise<string | undefined> {
    if (isDirect(channel)) return undefined;
    const { name, is_private } = await this.info(channel);
    return is_private && channel !== shownIn ? undefined : (name ?? undefined);
  }

  /** The workspaces that have a channel. A DM is in none, nor is a channel that the bot cannot see. */
  async workspaces(channel: string): Promise<string[]> {
    if (isDirect(channel)) return [];
    try {
      const { context_team_id, shared_team_ids } = await this.info(channel);
      return [context_team_id ?? "", ...(shared_team_ids ?? [])].filter((team) => team.startsWith("T"));
    } catch (error) {
      if (refusedWith(error, ["channel_not_found", "missing_scope"])) return [];
      throw error;
    }
  }
}
