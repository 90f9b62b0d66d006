import { bareId, type Target } from "../../../base/place.ts";
import { useReading } from "../../../ui/events.ts";

export const hrefOf = ({ channel, thread }: Target): string => `#/${bareId(channel)}${thread ? `/${thread}` : ""}`;

export function go(target: Target): void {
  location.hash = hrefOf(target);
}

/** The place in the address bar, so that reload, back and bookmarks work. */
export function useRoute(): Target {
  const [, channel = "", thread] = useReading(window, "hashchange", () => location.hash).split("/");
  return { channel: `web:${channel}`, thread: thread || undefined };
}
