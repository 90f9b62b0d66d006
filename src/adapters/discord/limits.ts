import { bareId, type Target } from "../../base/place.ts";
import type { Limits, Operation, Rate } from "../../channels/adapter.ts";
import { type ChannelCache, channelIdOf } from "./channel-cache.ts";
import { measure } from "./markdown.ts";
import { UPLOAD_BYTES } from "./settings.ts";

// Each window is a little longer than Discord's, as calls do not arrive as evenly as they leave.
const GLOBAL: Rate = { key: "discord", limit: 45, perMs: 1100 };
const route = (name: string, channel: string): Rate => ({ key: `discord/${name}/${channel}`, limit: 5, perMs: 5100 });

function rateOf(operation: Operation, target: Target): Rate {
  const parent = bareId(target.channel);
  switch (operation) {
    case "open":
      return route("open", parent);
    case "acknowledge":
      // The message may be in the thread or at its root; the parent's budget covers both.
      return { key: `discord/react/${parent}`, limit: 1, perMs: 275 };
    case "status":
      // Runs that wait for their threads all type in the channel, where one sign serves them all.
      return { ...route("typing", channelIdOf(target)), ...(target.thread === undefined && { limit: 1 }) };
    case "edit":
      return { ...route("edit", channelIdOf(target)), scarce: true };
    default:
      return route(operation === "upload" ? "post" : operation, channelIdOf(target));
  }
}

/**
 * A message holds 4,000 characters. An escaped footer takes up to 603; escaping grows a card's 600 characters of text,
 * and its code, by up to a half.
 */
export const discordLimits = (channelCache: ChannelCache): Limits => ({
  text: 3390,
  measure,
  code: 1600,
  uploadBytes: UPLOAD_BYTES,
  tables: false,
  frameMs: 1000,
  rates: (operation, target) =>
    operation === "open" && channelCache.isOpen(target) ? [] : [rateOf(operation, target), GLOBAL],
});
