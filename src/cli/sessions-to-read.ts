import { type Run, sessionIdOf } from "../agent/log/state.ts";
import { SetupError } from "../base/errors.ts";
import { createRedactor } from "../base/redact.ts";
import { SessionBus } from "../sessions/bus.ts";
import type { Session } from "../sessions/session.ts";
import { Sessions } from "../sessions/sessions.ts";
import type { Store } from "../store/store.ts";

const NO_BUS = { publish() {}, subscribe: async () => () => {} };

/** For a command that stores no new text, and so has nothing to redact or to announce. */
export const sessionsToRead = (store: Store): Sessions =>
  new Sessions(store, createRedactor([]), new SessionBus(NO_BUS));

/** By the id of a run, a session or a thread. */
export async function findSession(sessions: Sessions, id: string): Promise<{ session: Session; run?: Run }> {
  const session = await sessions.open(sessionIdOf(id));
  const run = session?.state.runs.find((each) => each.id === id);
  if (session && (run || session.id === id)) return { session, run };

  const addresses: string[] = [];
  for await (const address of sessions.threads.ids()) {
    if (address === id || address.endsWith(`:${id}`)) addresses.push(address);
  }
  if (addresses.length > 1)
    throw new SetupError(`Several threads have the id ${id}.`, `Name one: ${addresses.join(", ")}.`);
  const known = addresses[0] === undefined ? undefined : await sessions.threads.get(addresses[0]);
  const thread = known && (await sessions.open(known.session));
  if (thread) return { session: thread };
  throw new SetupError(
    `There is no run, session or thread with the id ${id}.`,
    "Take the run id from the error, /status or the log. A thread that was idle for longer than `retention` is gone.",
  );
}
