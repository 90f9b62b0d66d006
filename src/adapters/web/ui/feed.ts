import { useEffect, useState } from "preact/hooks";
import type { Target } from "../../../base/place.ts";
import { useReading } from "../../../ui/events.ts";
import type { Activity, Message, Update } from "../protocol.ts";
import { readActivity } from "./api.ts";

const RETRY_MS = 1000;
const BACKGROUND_POLL_MS = 3000;

/** `thread` is the one that `messages` were read for. */
export type Shown = Extract<Update, { type: "snapshot" }> & { thread?: string };
export type Connection = "open" | "lost" | "refused";

function upsert<T>(list: T[], item: T, messageOf: (item: T) => Message): T[] {
  const others = list.filter((other) => messageOf(other).id !== messageOf(item).id);
  return [...others, item].sort((a, b) => messageOf(a).at - messageOf(b).at);
}

function apply(
  shown: Shown | undefined,
  update: Exclude<Update, { type: "activity" }>,
  thread: string | undefined,
): Shown | undefined {
  if (update.type === "snapshot") return { ...update, thread };
  if (!shown) return shown;
  const { threads, messages, older } = shown;
  switch (update.type) {
    case "message":
      return { ...shown, messages: upsert(messages, update.message, (message) => message) };
    case "summary":
      // A thread from before those loaded would hide the gap above it.
      if (older && update.summary.root.at < (threads[0]?.root.at ?? 0)) return shown;
      return { ...shown, threads: upsert(threads, update.summary, ({ root }) => root) };
    case "removed":
      return {
        ...shown,
        messages: messages.filter(({ id }) => id !== update.id),
        threads: threads.filter(({ root }) => root.id !== update.id),
      };
  }
}

/** Follows a channel's newest `count` threads, the messages of one of them, and every channel's activity. */
export function useFeed({ channel, thread }: Target, count: number) {
  const [shown, setShown] = useState<Shown>();
  const [activity, setActivity] = useState<Activity>({});
  const [connection, setConnection] = useState<Connection>("open");
  const [attempt, setAttempt] = useState(0);
  // A browser allows six connections to a host, so a few forgotten tabs would block the one in use.
  const hidden = useReading(document, "visibilitychange", () => document.hidden);

  useEffect(() => {
    if (hidden) return undefined;
    const query = new URLSearchParams({ channel, thread: thread ?? "", count: String(count) });
    const events = new EventSource(`/api/events?${query}`);
    let retry: number | undefined;
    events.onmessage = ({ data }) => {
      setConnection("open");
      const update: Update = JSON.parse(data);
      if (update.type === "activity") setActivity(update.activity);
      else setShown((before) => apply(before, update, thread));
    };
    // EventSource gives up for good after an error status, and does not say which it was.
    events.onerror = async () => {
      events.close();
      retry = window.setTimeout(() => setAttempt(attempt + 1), RETRY_MS);
      setConnection((before) => (before === "open" ? "lost" : before));
      const page = await fetch("/", { method: "HEAD" }).catch(() => undefined);
      setConnection((before) => (before === "open" ? before : page?.status === 401 ? "refused" : "lost"));
    };
    return () => {
      events.close();
      clearTimeout(retry);
    };
  }, [channel, thread, count, hidden, attempt]);

  // The tab's title must still tell of a new card.
  useEffect(() => {
    if (!hidden) return undefined;
    const poll = window.setInterval(async () => {
      const latest = await readActivity();
      if (latest && document.hidden) setActivity(latest);
    }, BACKGROUND_POLL_MS);
    return () => clearInterval(poll);
  }, [hidden]);

  return { shown, activity, connection };
}
