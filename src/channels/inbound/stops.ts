import { belongsTo, runToStop } from "../../agent/log/fold-inputs.ts";
import { followUpsOf, laterRunsOf, settersIn } from "../../agent/log/follow-ups.ts";
import type { Actor } from "../../agent/log/inputs.ts";
import { isOpen, type Run, type State } from "../../agent/log/state.ts";
import { pause } from "../../base/async.ts";
import { backoff } from "../../base/retry.ts";
import { BOT, type Inbox } from "../../sessions/inbox.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Inbound } from "../adapter.ts";
import type { PacedAdapter } from "../outbound/paced-adapter.ts";
import type { ScreenSync } from "../outbound/screen-sync.ts";
import { type Access, actorOf } from "./access.ts";
import { FOLLOW_UPS, remarkId, requestId } from "./input-ids.ts";

const OWNER_TRIES = 7;
const NOTHING_RUNS = "Nothing is running for this message.";

/** Whether pages of an ended run's reply are still to be posted. */
export type IsPosting = (session: Session, run: Run) => Promise<boolean>;

interface StopDeps {
  sessions: Sessions;
  inbox: Inbox;
  isPosting: IsPosting;
  pacedAdapterOf(channel: string): PacedAdapter;
  accessTo(channel: string): Access;
}

const goesOn = (state: State, run: Run) => followUpsOf(state, run).length + laterRunsOf(state, run).length > 0;

/** The run that a stop has an effect on: an unfinished one, or one whose reply, Retry card or follow-up is still out. */
export async function stoppableRun(session: Session, job: string | undefined, isPosting: IsPosting) {
  const unfinished = runToStop(session.state, job);
  if (unfinished) return unfinished;
  const ended = session.state.runs.findLast((run) => run.end && (job === undefined || belongsTo(run, job)));
  return ended && (ended.cards.some(isOpen) || goesOn(session.state, ended) || (await isPosting(session, ended)))
    ? ended
    : undefined;
}

export const stopRun = (inbox: Inbox, session: Session, run: Run, actor: Actor, id?: string): Promise<void> => {
  const type = run.end ? "dismissal" : "stop";
  return inbox.submit(session, [{ type, id: id ?? `${type}:${run.id}`, actor, job: run.input }]);
};

/** The person, if they may stop or rate these runs. */
export async function participantOf(
  { pacedAdapterOf, accessTo }: Pick<StopDeps, "pacedAdapterOf" | "accessTo">,
  user: string,
  channel: string,
  runs: Run[],
): Promise<Actor | undefined> {
  // The requester is not looked up, so that they can stop even if look-ups fail or they have lost their rights.
  if (runs.every(({ requester }) => requester.id === user)) return runs[0]?.requester;
  const person = await pacedAdapterOf(channel).adapter.person(user, channel);
  const access = accessTo(channel);
  return (await access.mayAsk(person, false)) || (await access.mayApprove(person)) ? actorOf(person) : undefined;
}

/** A message can be seen, and reacted to, before the call that posted it has come back and been recorded. */
export async function awaitOwner(sessions: Sessions, channel: string, message: string) {
  let known = await sessions.ownerOf(channel, message);
  for (let tries = 1; !known && tries <= OWNER_TRIES; tries++) {
    await pause(backoff(tries, 20, 1000));
    known = await sessions.ownerOf(channel, message);
  }
  return known;
}

/** 🛑 stops only the run that the message belongs to. Resolves with the reason if it stops nothing. */
export const stopHandler =
  ({ sessions, inbox, isPosting, pacedAdapterOf, accessTo }: StopDeps) =>
  async ({ user, channel, message }: Extract<Inbound, { type: "stop" }>): Promise<string | undefined> => {
    const known = await awaitOwner(sessions, channel, message);
    const session = known && (await sessions.open(known.session));
    if (!session) return NOTHING_RUNS;
    const runs =
      known?.job === FOLLOW_UPS
        ? settersIn(session.state)
        : [(await stoppableRun(session, known?.job, isPosting)) ?? []].flat();
    if (!runs.length) return NOTHING_RUNS;
    const actor = await participantOf({ pacedAdapterOf, accessTo }, user, channel, runs);
    if (!actor) return "You are not allowed to stop this.";
    for (const each of runs) await stopRun(inbox, session, each, actor);
    return undefined;
  };

/**
 * Deleting a request stops the run that it started or joined, and its follow-ups. A deleted request or remark is no longer
 * found by a search. A deleted card is posted again.
 */
export const deletionHandler =
  (sessions: Sessions, inbox: Inbox, screenSync: Pick<ScreenSync, "messageDeleted">) =>
  async ({ channel, message, thread }: Extract<Inbound, { type: "deleted" }>): Promise<undefined> => {
    const known = await sessions.ownerOf(channel, message);
    const session = await (known
      ? sessions.open(known.session)
      : sessions.find({ channel, thread: thread ?? message }));
    if (!session) return;
    const { seen, cards } = session.state;
    // A message is in the log twice if a mention was edited into it.
    const inputs = [requestId(message), remarkId(message)].filter((id) => seen.has(id));
    await inbox.submit(
      session,
      inputs.map((job, i) => ({ type: "deletion", id: `deletion:${i ? job : message}`, actor: BOT, job })),
    );
    if (known && known.job !== requestId(message) && [...cards.values()].some(isOpen))
      await screenSync.messageDeleted(session.id, message);
  };
