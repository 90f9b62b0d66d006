import type { Input } from "../../agent/log/inputs.ts";
import type { Job } from "../../agent/log/job.ts";
import { bareId } from "../../base/place.ts";
import { BOT, type Inbox } from "../../sessions/inbox.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { ChatMessage } from "../adapter.ts";
import type { Access } from "./access.ts";
import type { Admission } from "./admission.ts";
import { type Command, commandIn, unknownCommand } from "./commands/command.ts";
import { type History, isHistoryUnread, titleRemarks } from "./history.ts";
import { remarkId, requestId } from "./input-ids.ts";
import type { StartRun } from "./start-run.ts";
import type { ThreadOpener } from "./thread-opener.ts";

/** Acting on an older request could do harm: the incident that it was about may be over. */
export const STALE_MS = 10 * 60_000;
/** An older message that is edited is being corrected, not turned into a request. */
const EDITABLE_MS = 24 * 3_600_000;
const TOO_OLD = "I missed this while I was offline, and it is too old to act on now. Ask again if you still need it.";
const MAYBE_DONE =
  "I was restored from a backup since you wrote this, so I may have done it already. Ask again if you still need it.";

/** Whether the session got no thread, so that its runs are shown in the channel. */
type IsShownInChannel = (session: Session) => Promise<boolean>;

interface MessageDeps {
  sessions: Sessions;
  inbox: Inbox;
  admission: Admission;
  threadOpener: ThreadOpener;
  history: History;
  startRun: StartRun;
  commands: readonly Command[];
  isShownInChannel: IsShownInChannel;
  accessTo(channel: string): Access;
  restoredAt(): number;
}

/** Why a request is too old to act on, if it is. One from before a restore may come again, as when it is edited. */
function whyStale({ at, editedAt = at }: ChatMessage, restoredAt: number): string | undefined {
  if (at < restoredAt) return MAYBE_DONE;
  return Date.now() - editedAt > STALE_MS ? TOO_OLD : undefined;
}

/** Resolves once the message is stored, with its session if it was meant for the bot. */
export type HandleMessage = (
  message: ChatMessage,
  /** See `Invocation.overtaken`. */
  overtaken?: Promise<void>,
) => Promise<Awaited<ReturnType<StartRun>> | undefined>;

/** Without a mention, a message is for the bot only in a DM, or where its author is alone with the bot. */
function isForBot(message: ChatMessage, session: Session | undefined): boolean {
  const { id, author, channel, thread, at, editedAt } = message;
  if (author.kind !== "person" || (editedAt ?? at) - at > EDITABLE_MS) return false;
  if (message.mentioned || message.direct) return true;
  // In a channel without threads, nobody is ever alone with the bot.
  if (!session || message.addressesOthers || editedAt !== undefined || thread === bareId(channel)) return false;
  const { people, runs, seen } = session.state;
  // A message that was stored as context must not start a run when it is delivered again.
  if (seen.has(remarkId(id))) return false;
  return people.size === 1 && people.has(author.id) && runs.some(({ startedAt }) => startedAt);
}

/** A run that got no thread is shown in the channel. A reply there, to the bot or to the request, joins its session. */
async function sessionOf(message: ChatMessage, sessions: Sessions, isShownInChannel: IsShownInChannel) {
  const { id, channel, thread, repliesTo } = message;
  const own = await sessions.find({ channel, thread });
  if (own || thread !== id || !repliesTo) return own;
  const owner = await sessions.ownerOf(channel, repliesTo.id);
  const session = owner && (await sessions.open(owner.session));
  // A reply to a card's copy does not reach into the card's own channel.
  if (session?.place.channel !== channel) return undefined;
  // A thread's first message is always in the channel, so a reply to that one may just as well begin a new thread.
  return session.place.thread !== repliesTo.id || (await isShownInChannel(session)) ? session : undefined;
}

export const messageHandler =
  (deps: MessageDeps): HandleMessage =>
  async (message, overtaken) => {
    const { sessions, inbox, admission, threadOpener, history, startRun, commands, accessTo, isShownInChannel } = deps;
    const { author, channel, thread, direct, text } = message;
    const id = requestId(message.id);
    const existing = await sessionOf(message, sessions, isShownInChannel);
    if (existing?.state.seen.has(id)) return undefined;
    // In format 1 each message in a Slack DM had a session of its own, so a repeat may be on record there.
    const former = direct && thread !== message.id ? await sessions.find({ channel, thread: message.id }) : undefined;
    if (former?.state.seen.has(id)) return undefined;
    if (!isForBot(message, existing)) {
      if (existing && !existing.state.seen.has(remarkId(message.id)))
        await inbox.submit(existing, [await history.remarkOf(existing, message)]);
      return undefined;
    }

    const by = { person: author.id };
    const stale = whyStale(message, deps.restoredAt());
    const invoked = commandIn(text, commands);
    const unknown = invoked ? undefined : unknownCommand(text);
    if (!stale && !invoked && !unknown) {
      const job: Job = { type: "message", text, files: [] };
      return startRun({ id, by, job, message, where: existing ?? { channel, thread, title: text, direct } });
    }

    const access = accessTo(channel);
    const actor = await access.asker(author.id, direct);
    admission.checkLength(text);
    const session = existing ?? (await threadOpener.sessionAt({ channel, thread }, text, direct));
    const unread = isHistoryUnread(session, message.id);
    const { policy } = access;
    const args = invoked?.args ?? "";
    const outcome =
      stale ??
      unknown ??
      (await invoked?.command.run({ id, actor, channel, args, direct, session, access, policy, overtaken }));
    if (typeof outcome === "object") return startRun({ id, by, job: outcome, message, where: session });

    const earlier = unread ? await history.earlier(session, message.id, message.at) : [];
    const { people } = session.state;
    // A newcomer's command is also stored as a remark, so that nobody counts as alone with the bot any more.
    const newcomer = people.size > 0 && !people.has(actor.id);
    const remarks = stale || newcomer ? [await history.remarkOf(session, message)] : [];
    const answer: Input[] = outcome === undefined ? [] : [{ type: "notice", id, actor: BOT, text: outcome }];
    await inbox.submit(session, [...titleRemarks(message), ...earlier, ...remarks, ...answer]);
    return { session };
  };
