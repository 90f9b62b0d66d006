import { platformOf, type Target } from "../../base/place.ts";
import type { Adapter } from "../adapter.ts";
import { whyUnreadable } from "../reading/audience.ts";

/** A channel or thread, with what the bot knows of who reads it. */
export interface Source extends Target {
  privacy: "channel" | "private" | "direct" | "unknown";
  /** Who has written there. */
  people?: string[];
}

/** Whether all who will read a list may see what is in a place. It is false if that cannot be checked. */
export type MaySee = (source: Source) => Promise<boolean>;

type AdapterOf = (channel: string) => Adapter;

const isOpenToChannel = ({ privacy }: Source) => privacy === "channel" || privacy === "direct";

/** Whoever reads `here` reads its channel, and the threads in it that are not private. */
const isSeenFrom = (here: Target, source: Source) =>
  source.channel === here.channel && (isOpenToChannel(source) || source.thread === here.thread);

/** Asks once for each channel, and once for each thread that may be private. */
function remembering(check: MaySee, onError: (error: unknown) => void): MaySee {
  const answers = new Map<string, Promise<boolean>>();
  return (source) => {
    const key = source.privacy === "channel" ? source.channel : `${source.channel} ${source.thread}`;
    const answer =
      answers.get(key) ??
      check(source).catch((error) => {
        onError(error);
        return false;
      });
    answers.set(key, answer);
    return answer;
  };
}

/** Whether the person could open the place in chat. */
async function canOpen(user: string, { channel, thread, privacy, people }: Source, adapterOf: AdapterOf) {
  if (platformOf(channel) !== platformOf(user)) return false;
  if (privacy === "direct") return people?.includes(user) ?? false;
  return (await adapterOf(channel).canSee?.(user, { channel, ...(privacy !== "channel" && { thread }) })) ?? false;
}

/** For a list that one person reads outside the chat. */
export const seenAnywhereBy = (user: string, adapterOf: AdapterOf, onError: (error: unknown) => void) =>
  remembering((source) => canOpen(user, source, adapterOf), onError);

/** For a list that one person reads alone, in or from `here`. It leaves out other platforms, workspaces and servers. */
export const seenByPerson = (user: string, here: Target, adapterOf: AdapterOf, onError: (error: unknown) => void) =>
  remembering(async (source) => {
    const { channel, privacy } = source;
    if (isSeenFrom(here, source)) return true;
    if (platformOf(channel) !== platformOf(here.channel)) return false;
    if (privacy !== "direct") {
      const [ours = [], theirs = []] = await Promise.all(
        [here.channel, channel].map(async (each) => (await adapterOf(channel).channelFacts?.(each))?.communities),
      );
      if (ours.length && !ours.some((each) => theirs.includes(each))) return false;
    }
    return canOpen(user, source, adapterOf);
  }, onError);

/** For a list that is posted in a thread. It follows the rule for what the model may read there. */
export const seenByThread = (
  audience: Parameters<typeof whyUnreadable>[1],
  adapterOf: AdapterOf,
  onError: (error: unknown) => void,
) =>
  remembering(async (source) => {
    if (isSeenFrom(audience.place, source)) return true;
    return source.privacy === "channel" && !(await whyUnreadable(source, audience, adapterOf));
  }, onError);
