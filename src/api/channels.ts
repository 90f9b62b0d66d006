import { LruMap } from "../base/lru-map.ts";
import { platformOf } from "../base/place.ts";
import type { Source } from "../channels/pending/visibility.ts";
import type { SessionIndex } from "../sessions/index/session-index.ts";
import type { ApiDeps } from "./deps.ts";
import type { Visibility } from "./visibility.ts";

const REMEMBERED_CHANNELS = 20_000;

export interface SeenChannel {
  id: string;
  /** It is the caller's own direct message. */
  direct: boolean;
}

/** A direct message stays one, with the same person, so this is read once. */
const sources = new WeakMap<SessionIndex, LruMap<Source>>();

/** A channel as a whole. Only its threads tell whether it is a direct message, and whose. */
export async function sourceOf({ index }: ApiDeps, channel: string): Promise<Source> {
  const known = sources.get(index) ?? new LruMap<Source>(REMEMBERED_CHANNELS);
  sources.set(index, known);
  const source = known.get(channel);
  if (source) return source;
  const { privacy, people } = (await index.anyIn(channel)) ?? {};
  const found: Source = privacy === "direct" ? { channel, privacy, people } : { channel, privacy: "channel" };
  if (privacy) known.set(channel, found);
  return found;
}

/** Those of these channels that the caller may see. */
export async function seenAmong(deps: ApiDeps, { maySee }: Visibility, channels: Iterable<string>) {
  const check = async (id: string): Promise<SeenChannel[]> => {
    const source = await sourceOf(deps, id);
    return (await maySee(source)) ? [{ id, direct: source.privacy === "direct" }] : [];
  };
  return (await Promise.all(Array.from(new Set(channels), check))).flat();
}

/** The channels that the caller may see, of those that the config names or the bot has worked in. */
export async function seenChannels(deps: ApiDeps, visibility: Visibility): Promise<SeenChannel[]> {
  const { caller } = visibility;
  if (caller.kind === "token") return caller.channels.map((id) => ({ id, direct: false }));
  const { channels, api } = deps.config();
  const ofTokens = Object.values(api?.tokens ?? {}).flatMap((token) => token.channels);
  const all = [...Object.keys(channels), ...ofTokens, ...(await deps.index.channels())];
  return seenAmong(
    deps,
    visibility,
    all.filter((id) => platformOf(id) === platformOf(caller.id)),
  );
}

/** What the platform calls a channel now. It is undefined if that cannot be looked up. */
export async function nameOfChannel({ gateway, isActive }: ApiDeps, { id, direct }: SeenChannel) {
  if (direct || !isActive()) return undefined;
  const { adapter } = gateway.pacedAdapters.get(platformOf(id)) ?? {};
  return (await adapter?.channelFacts?.(id).catch(() => undefined))?.name;
}

/**
 * The channel through which a person's name, groups and standing are looked up. A direct message belongs to no server,
 * and a new bot knows no channel yet, so it may be their platform with an empty id. Undefined if that is not served.
 */
export async function lookUpChannelOf(deps: ApiDeps, visibility: Visibility): Promise<string | undefined> {
  const platform = platformOf(visibility.caller.id);
  if (!deps.gateway.pacedAdapters.has(platform)) return undefined;
  return (await seenChannels(deps, visibility)).find(({ direct }) => !direct)?.id ?? `${platform}:`;
}

/** What chat calls a person, or their id if that cannot be looked up. */
export async function nameOfPerson(deps: ApiDeps, visibility: Visibility): Promise<string> {
  const { id } = visibility.caller;
  const channel = await lookUpChannelOf(deps, visibility);
  if (channel === undefined) return id;
  const { adapter } = deps.gateway.pacedAdapterOf(channel);
  return (await adapter.person(id, channel).catch(() => undefined))?.name ?? id;
}

/** Whether the caller may decide for the whole bot, as for `/freeze`. */
export async function approvesForBot(deps: ApiDeps, visibility: Visibility): Promise<boolean> {
  const { caller } = visibility;
  if (caller.kind === "token") return false;
  const { approvers } = deps.config().defaults;
  if (approvers?.includes(caller.id)) return true;
  const channel = await lookUpChannelOf(deps, visibility);
  return channel !== undefined && deps.gateway.accessTo(channel).isApproverOfBot(caller.id, approvers);
}
