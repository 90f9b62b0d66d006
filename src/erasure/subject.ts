import { sessionIdOf } from "../agent/log/state.ts";
import type { AuditTrail } from "../audit/trail.ts";
import { SetupError } from "../base/errors.ts";
import type { Place } from "../base/place.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { addressOf } from "../store/directory.ts";

/** Whose words are erased: a person's, by their id, or all of one thread's. */
export type Subject = { user: string; place?: undefined } | { place: Place; user?: undefined };

export const nameOf = (subject: Subject): string => (subject.place ? addressOf(subject.place) : subject.user);

export const isAt = ({ place }: Subject, other: Place): boolean =>
  place !== undefined && addressOf(place) === addressOf(other);

/** What in a link may be a thread's id, the likeliest first. Slack writes the id 123.456789 as p123456789. */
function idsIn(given: string): string[] {
  const url = /^https?:/.test(given) ? URL.parse(given) : undefined;
  if (!url) return [given];
  const parts = (url.pathname + url.hash).split(/[/#]/).map((part) => part.replace(/^p(\d+)(\d{6})$/, "$1.$2"));
  return [url.searchParams.get("thread_ts") ?? "", ...parts.filter(Boolean).reverse().slice(0, 2)].filter(Boolean);
}

/** The thread that an id or a link names. One that retention has removed is still known to the audit trail. */
export async function findThread(given: string, sessions: Sessions, audit: AuditTrail): Promise<Place> {
  const header = await sessions.headers.get(sessionIdOf(given));
  if (header) return { channel: header.channel, thread: header.thread };
  const ids = idsIn(given);
  const found = ids.map(() => new Map<string, Place>());
  const consider = ({ channel, thread }: Place, session: string) => {
    const address = addressOf({ channel, thread });
    const index = ids.findIndex((id) => id === thread || id === address || sessionIdOf(id) === session);
    if (thread) found[index]?.set(address, { channel, thread });
  };
  for await (const id of sessions.headers.ids()) {
    const stored = await sessions.headers.get(id);
    if (stored) consider(stored, id);
  }
  for await (const record of audit.records()) consider(record, sessionIdOf(record.run));
  const best = found.find(({ size }) => size > 0);
  const [place, other] = best?.values() ?? [];
  if (best && other) throw new SetupError(`Several threads fit ${given}.`, `Name one: ${[...best.keys()].join(", ")}.`);
  if (place) return place;
  throw new SetupError(
    `No stored thread fits ${given}.`,
    "Give a link to the thread's first message, its id on the platform, or a session's or a run's id from /status.",
  );
}
