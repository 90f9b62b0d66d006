import type { Input } from "../agent/log/inputs.ts";
import { startedRuns, unfinishedRuns } from "../agent/log/state.ts";
import type { AuditTrail } from "../audit/trail.ts";
import { BOT } from "../sessions/inbox.ts";
import type { SessionIndex } from "../sessions/index/session-index.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { ErasedLog, ThreadLog } from "./thread-log.ts";

const append = (session: Session, inputs: Input[]) =>
  session.append("erasure", () => {
    const unseen = inputs.filter(({ id }) => !session.state.seen.has(id));
    return unseen.length ? { inputs: unseen } : undefined;
  });

/** Puts an erased log in the place of the stored one, and makes every process drop its copy of the old one. */
export async function rewrite(
  { sessions, audit }: { sessions: Sessions; audit: AuditTrail },
  { id, header }: ThreadLog,
  { changed, title, endings }: ErasedLog,
): Promise<void> {
  const session = await sessions.read(id);
  if (!session) return;
  // The runs are stopped first, so that no call is ever made with erased arguments.
  await append(session, endings);
  await audit.catchUp(session);
  await Promise.all(changed.map(([position, entry]) => session.log.replace(position, entry)));
  // Retention may have removed the thread meanwhile.
  if (!(await sessions.headers.get(id))) return session.log.erase(session.length);
  const erasures = (header.erasures ?? 0) + 1;
  await sessions.headers.set(id, { ...header, title, erasures });
  // Whoever opens the session from now on reads it anew. A runner that has it open learns from the log.
  await session.sync();
  if (unfinishedRuns(session.state).length)
    await append(session, [{ type: "erasure", id: `erasure:${erasures}`, actor: BOT, erasures }]);
}

/** The work under way that may yet write the words: runs that are stopping, and model calls that were sent them. */
export function workIn({ state }: Session, rewrittenAt: number) {
  const runs = startedRuns(state);
  const isAsking = runs.some(({ frames }) =>
    [...frames.values()].some(({ pending }) => pending && pending.at <= rewrittenAt),
  );
  return {
    mayWrite: isAsking || runs.some(({ halt, parked }) => halt && !parked),
    isStopping: runs.some(({ halt }) => halt),
  };
}

/** Takes the sessions out of the index, and puts those back that `keep` names, from their erased logs. */
export async function reindex(
  { sessions, index }: { sessions: Sessions; index: SessionIndex },
  ids: string[],
  keep: (id: string) => boolean,
): Promise<void> {
  const summaries = await index.summaries.getMany(ids);
  await index.forget(ids, new AbortController().signal);
  for (const [i, id] of ids.entries()) {
    const session = await sessions.read(id);
    const { link, privacy } = summaries[i] ?? {};
    if (session && (keep(id) || unfinishedRuns(session.state).length))
      await index.update(session, { link, ...(privacy === "channel" && { private: false }) });
  }
}
