import type { FollowUp } from "../../agent/log/follow-ups.ts";
import { TRIGGER } from "../../agent/log/inputs.ts";
import { optionsOf } from "../../agent/log/job.ts";
import { escapeMarkdown } from "../../base/markdown.ts";
import type { Queue } from "../../scheduler/scheduler.ts";
import { BOT, type Inbox } from "../../sessions/inbox.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { Refusal } from "./refusal.ts";
import type { StartRun } from "./start-run.ts";

/** A refusal that may pass, such as a full queue, is tried again this often and for this long. */
const RETRY = { everyMs: 5000, forMs: 10 * 60_000 };

interface FollowUpStarterDeps {
  /** A runner sets its timer for a session's first pending follow-up. */
  queue: Queue;
  sessions: Sessions;
  inbox: Inbox;
  startRun: StartRun;
  /** Whether the config still has the trigger or the API token of this id, for this channel. */
  isConfigured(requester: string, channel: string): boolean;
}

/** Starts the follow-ups that are due. Only the log says which are pending, so a spare or repeated wake starts nothing. */
export function serveFollowUps({ queue, sessions, inbox, startRun, isConfigured }: FollowUpStarterDeps): Promise<void> {
  const servingSince = Date.now();

  async function start(session: Session, { id, run, dueAt }: FollowUp): Promise<void> {
    const { requester } = run;
    const isTrigger = requester.id.startsWith(TRIGGER);
    try {
      if (isTrigger && !isConfigured(requester.id, session.place.channel))
        throw new Refusal("It is no longer in the config.");
      await startRun({
        id: `follow-up:${id}`,
        by: isTrigger ? { trigger: requester } : { person: requester.id },
        job: { type: "follow-up", id, unattended: optionsOf(run.job).unattended },
        where: session,
      });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.passing && Date.now() < Math.max(dueAt, servingSince) + RETRY.forMs) return;
      const reason = `was not started for ${escapeMarkdown(requester.name)}. ${error.message}`;
      await inbox.submit(session, [{ type: "unstarted", id: `unstarted:${id}`, actor: BOT, call: id, reason }]);
    }
  }

  return queue.serve(async (id) => {
    const session = await sessions.open(id);
    if (!session) return;
    const now = Date.now();
    for (const followUp of session.state.followUps) if (followUp.dueAt <= now) await start(session, followUp);
    const [first] = session.state.followUps;
    if (first) await queue.wakeAt(id, first.dueAt > now ? first.dueAt : Date.now() + RETRY.everyMs);
  });
}
