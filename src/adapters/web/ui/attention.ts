import { useEffect } from "preact/hooks";
import { bareId } from "../../../base/place.ts";
import { useReading } from "../../../ui/events.ts";
import { useRemembered } from "../../../ui/remembered.ts";
import type { Activity } from "../protocol.ts";

/** By channel: how many threads wait for a decision, and whether the bot has posted since the channel was on screen. */
export type Badges = Record<string, { waiting: number; unread: boolean }>;

/** Gives the sidebar its badges, and shows their sum in the tab's title. */
export function useAttention(install: string, channel: string, activity: Activity): Badges {
  const [seen, setSeen] = useRemembered<Record<string, number>>(`seen ${install}`, {}, "localStorage");
  const hidden = useReading(document, "visibilitychange", () => document.hidden);
  const latest = activity[channel]?.lastPostAt;
  useEffect(() => {
    if (latest && !hidden) setSeen((before) => ({ ...before, [channel]: latest }));
  }, [install, channel, latest, hidden]);

  const badges: Badges = {};
  for (const [id, { waiting, lastPostAt }] of Object.entries(activity)) {
    badges[id] = { waiting, unread: (hidden || id !== channel) && lastPostAt > (seen[id] ?? 0) };
  }

  const waiting = Object.values(badges).reduce((sum, badge) => sum + badge.waiting, 0);
  const sign = waiting ? `(${waiting}) ` : Object.values(badges).some(({ unread }) => unread) ? "• " : "";
  useEffect(() => {
    document.title = `${sign}#${bareId(channel)} · Threadhand`;
  }, [sign, channel]);

  return badges;
}
