import { type Reaction, reactionOf } from "../../agent/log/feedback.ts";
import { belongsTo } from "../../agent/log/fold-inputs.ts";
import type { Actor } from "../../agent/log/inputs.ts";
import { KeyedMutex } from "../../base/async.ts";
import type { Inbox } from "../../sessions/inbox.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Inbound } from "../adapter.ts";
import type { PacedAdapter } from "../outbound/paced-adapter.ts";
import type { Access } from "./access.ts";
import { awaitOwner, participantOf } from "./stops.ts";

/** Of one reaction, since each change is an entry of the log. */
const MOST_CHANGES = 50;

type Feedback = Extract<Inbound, { type: "feedback" }>;
type Change = Pick<Reaction, "message" | "emoji" | "rating" | "at">;

interface FeedbackDeps {
  sessions: Sessions;
  inbox: Inbox;
  pacedAdapterOf(channel: string): PacedAdapter;
  accessTo(channel: string): Access;
}

/** A second delivery says what is known already, or is older than that. */
const isRepeat = (known: Reaction, { rating, at }: Change) =>
  at !== undefined && known.at !== undefined ? at <= known.at : rating === known.rating;

/** Records 👍 and 👎 on the run that an answer belongs to. Resolves with the reason if it records nothing. */
export function feedbackHandler(deps: FeedbackDeps) {
  const { sessions, inbox } = deps;
  const order = new KeyedMutex();

  async function handle({ user, channel, message, emoji, rating, at }: Feedback): Promise<string | undefined> {
    const owner = await (rating ? awaitOwner(sessions, channel, message) : sessions.ownerOf(channel, message));
    const session = owner?.answer ? await sessions.open(owner.session) : undefined;
    const run = owner && session?.state.runs.findLast((each) => belongsTo(each, owner.job));
    if (!session || !run) return "This message cannot be rated.";
    const inputOf = (actor: Actor, change: Change, changes = 0) => {
      const id = `feedback:${actor.id}:${message}:${change.emoji}:${changes}`;
      return { type: "feedback", id, actor, run: run.id, ...change } as const;
    };

    if (user === undefined || emoji === undefined) {
      const cleared = (run.reactions ?? [])
        .filter((each) => each.rating && each.message === message && (emoji === undefined || each.emoji === emoji))
        .map((each) => inputOf(each.actor, { message, emoji: each.emoji }, each.changes));
      return inbox.submit(session, cleared).then(() => undefined);
    }
    const change = { message, emoji, rating, at };
    const known = reactionOf(run, user, change);
    // A removal with a time is kept even if nothing is known, since its reaction may still be delivered.
    if (known ? isRepeat(known, change) : !rating && at === undefined) return undefined;
    // Whoever gave a rating can always take it back.
    const takesBack = known?.rating !== undefined && !rating;
    if (!takesBack && known && known.changes >= MOST_CHANGES) return "You have changed this rating too often.";
    const actor = takesBack ? known.actor : await participantOf(deps, user, channel, [run]);
    if (!actor) return "You are not allowed to rate answers here.";
    await inbox.submit(session, [inputOf(actor, change, known?.changes)]);
    return undefined;
  }

  return (event: Feedback) => order.run(() => handle(event), `${event.channel}:${event.message}`);
}
