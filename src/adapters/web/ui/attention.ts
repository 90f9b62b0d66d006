import { useEffect } from "preact/hooks";
import { bareId } from "../../../base/place.ts";
import type { Activity } from "../protocol.ts";
import { useReading } from "./events.ts";
import { useRemembered } from "./remembered.ts";

/** By channel: how many threads wait for a decision, and whether the bot has posted since the channel was on screen. */
export type Marks = Record<string, { waiting: number; unread: boolean }>;

/** Gives the sidebar its marks, and shows their sum in the tab's title. */
export function useAttention(install: string, channel: string, activity: Activity): Marks {
  const [seen, setSeen] = useRemembered<Record<string, number>>(`seen ${install}`, {}, "localStorage");
  const hidden = useReading(document, "visibilitychange", () => document.hidden);
  const latest = activity[channel]?.lastPostAt;
  useEffect(() => {
    if (latest && !hidden) setSeen((before) => ({ ...before, [channel]: latest }));
  }, [install, channel, latest, hidden]);

  const marks: Marks = {};
  for (const [id, { waiting, lastPostAt }] of Object.entries(activity)) {
    marks[id] = { waiting, unread: (hidden || id !== channel) && lastPostAt > (seen[id] ?? 0) };
  }

  const waiting = Object.values(marks).reduce((sum, mark) => sum + mark.waiting, 0);
  const sign = waiting ? `(${waiting}) ` : Object.values(marks).some(({ unread }) => unread) ? "• " : "";
  useEffect(() => {
    document.title = `${sign}#${bareId(channel)} · Threadhand`;
  }, [sign, channel]);

  return marks;
}
