import { formatDollars, toNano } from "../../base/money.ts";
import { showInvisible } from "../../base/text.ts";

export const dollars = (usd: number): string => (usd ? formatDollars(toNano(usd)) : "$0.00");

/** In its two largest units, as in `3h 20m`. */
export function formatAge(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [days, hours, minutes] = [seconds / 86_400, (seconds / 3600) % 24, (seconds / 60) % 60].map(Math.floor);
  if (days) return `${days}d ${hours}h`;
  if (hours) return `${hours}h ${minutes}m`;
  return minutes ? `${minutes}m` : `${seconds}s`;
}

export const formatElapsed = (ms: number): string =>
  ms < 1000 ? `${Math.round(ms)} ms` : ms < 60_000 ? `${(ms / 1000).toFixed(1)}s` : formatAge(ms);

export const channelLabel = ({ channel, channelName }: { channel: string; channelName?: string }): string =>
  channelName ? `#${showInvisible(channelName)}` : channel;

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** A call's arguments in one line: the first that is text, as a command or a path is. */
export function gistOf(args: unknown): string {
  const first = Object.values(Object(args)).find((value) => typeof value === "string");
  return showInvisible(
    typeof args === "string" ? args : (first ?? JSON.stringify(args) ?? "").replace(/^(\{\}|null)$/, ""),
  );
}

export const prettyJson = (value: unknown): string =>
  showInvisible(typeof value === "string" ? value : JSON.stringify(value, null, 2));
