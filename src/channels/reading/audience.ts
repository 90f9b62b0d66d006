import { messageOf } from "../../base/errors.ts";
import { platformOf, type Target } from "../../base/place.ts";
import type { Adapter } from "../adapter.ts";
import { isRetryable } from "../retry.ts";

/** Where what is read will be shown. */
interface Audience {
  place: Target;
  /** In a DM, this person is the whole audience. */
  requester: string;
  /** The channel's `reads`. */
  reads: readonly string[];
}

const PRIVATE_THREAD = "That is a private thread, which is read only from within itself. Ask me there.";
const DIRECT = "That is a direct message, which is read only from within itself. Its people can paste what is needed.";

/**
 * Why messages from `source` may not be shown to this audience, or undefined if they may. Whatever cannot be checked is
 * refused, but an error that may pass is thrown. The reason names no channel but by its id.
 */
export async function whyUnreadable(
  source: Target & { private?: boolean },
  audience: Audience,
  adapterOf: (channel: string) => Adapter,
): Promise<string | undefined> {
  const { channel } = source;
  const { place, reads } = audience;
  if (source.private && (channel !== place.channel || source.thread !== place.thread)) return PRIVATE_THREAD;
  if (channel === place.channel) return undefined;
  const fix = reads.includes(channel)
    ? ""
    : ` Ask me in that channel, or have an operator list ${channel} under \`reads\` for ${place.channel}.`;
  try {
    const adapter = adapterOf(channel);
    const facts = await adapter.channelFacts?.(channel, true);
    if (facts?.visibility === "direct") return DIRECT;
    if (facts && reads.includes(channel)) return undefined;
    if (facts?.visibility !== "public") return `${channel} is not public.${fix}`;
    const reason = await whyNotPublicTo(audience, channel, facts.communities, adapter);
    return reason && `${reason}${fix}`;
  } catch (error) {
    if (isRetryable(error)) throw error;
    return `I could not check that everybody here may see ${channel}. ${messageOf(error)}${fix}`;
  }
}

async function whyNotPublicTo(
  { place, requester }: Audience,
  channel: string,
  communities: string[],
  adapter: Adapter,
): Promise<string | undefined> {
  const elsewhere = `${channel} belongs to another workspace or server than some who can read this.`;
  if (platformOf(channel) !== platformOf(place.channel)) return elsewhere;
  const here = await adapter.channelFacts?.(place.channel, true);
  // Only a DM with one person is in no community.
  if (!here?.communities.length)
    return (await adapter.canSee?.(requester, { channel })) ? undefined : `The asker cannot see ${channel}.`;
  if (!here.communities.every((each) => communities.includes(each))) return elsewhere;
  const outsiders = (await adapter.hasOutsiders?.(place.channel)) ?? true;
  return outsiders ? "Guests or another organisation may be able to read this channel." : undefined;
}
