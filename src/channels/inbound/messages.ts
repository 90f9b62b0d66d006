import type { Input } from "../../agent/log/inputs.ts";
import type { Job } from "../../agent/log/job.ts";
import { bareId } from "../../base/place.ts";
import type { Session } from "../../sessions/session.ts";
import type { ChatMessage } from "../adapter.ts";
import { Access } from "./access.ts";
import { commandIn, unknownCommand } from "./commands/command.ts";
import { BOT } from "./intake.ts";
import type { InboundParts } from "./parts.ts";
import { checkLength, type StartRun } from "./start-run.ts";
import { earlierRemarks, isHistoryUnread, remarkOf, titleRemarks } from "./surroundings.ts";

/** Acting on an older request could do harm: the incident that it was about may be over. */
const STALE_MS = 10 * 60_000;
/** An older message that is edited is being corrected, not turned into a request. */
const EDITABLE_MS = 24 * 3_600_000;
const TOO_OLD = "I missed this while I was offline, and it is too old to act on now. Ask again if you still need it.";

export const inputIdOf = (message: string): string => `message:${message}`;

/** Without a mention, a message is for the bot only in a DM, or where its author is alone with the bot. */
function isForBot(message: ChatMessage, session: Session | undefined): boolean {
  const { id, author, channel, thread, at, editedAt } = message;
  if (author.kind !== "person" || (editedAt ?? at) - at > EDITABLE_MS) return false;
  if (message.mentioned || message.direct) return true;
  // A channel without threads is never anyone's alone.
  if (!session || message.addressesOthers || editedAt !== undefined || thread === bareId(channel)) return false;
  const { people, runs, seen } = session.state;
  // Heard once as context, it must not start a run when it is delivered again.
  if (seen.has(`remark:${id}`)) return false;
  return people.size === 1 && people.has(author.id) && runs.some(({ startedAt }) => startedAt);
}

/** A run that could get no thread is shown in the channel, and a reply to it there goes on with its session. */
async function sessionOf({ sessions }: InboundParts, message: ChatMessage): Promise<Session | undefined> {
  const { id, channel, thread, repliesTo } = message;
  const own = await sessions.find({ channel, thread });
  if (own || thread !== id || repliesTo?.author.kind !== "self") return own;
  const known = await sessions.ownerOf(channel, repliesTo.id);
  const session = known && (await sessions.open(known.session));
  return session?.place.thread === repliesTo.id ? undefined : session;
}

/** Resolves once the message is stored, with its session if it was meant for the bot. */
export async function handleMessage(
  parts: InboundParts,
  message: ChatMessage,
  overtaken?: Promise<void>,
): Promise<Awaited<ReturnType<StartRun>> | undefined> {
  const { intake, pacedAdapter, startRun, limits, log } = parts;
  const { author, channel, thread, direct, text } = message;
  const id = inputIdOf(message.id);
  const existing = await sessionOf(parts, message);
  if (existing?.state.seen.has(id)) return undefined;
  // In format 1, each Slack DM had a thread of its own.
  const former =
    direct && thread !== message.id ? await parts.sessions.find({ channel, thread: message.id }) : undefined;
  if (former?.state.seen.has(id)) return undefined;
  if (!isForBot(message, existing)) {
    if (existing && !existing.state.seen.has(`remark:${message.id}`))
      await intake.submit(existing, [await remarkOf(parts, existing, message)]);
    return undefined;
  }

  const by = { person: author.id };
  const stale = Date.now() - (message.editedAt ?? message.at) > STALE_MS;
  const invoked = commandIn(text, parts.commands);
  const unknown = invoked ? undefined : unknownCommand(text);
  if (!stale && !invoked && !unknown) {
    const job: Job = { type: "message", text, files: [] };
    return startRun({ id, by, job, message, where: existing ?? { channel, thread, title: text, direct } });
  }

  const policy = parts.policyOf(channel);
  const actor = await new Access(pacedAdapter.adapter, policy, channel).asker(author.id, direct, log);
  checkLength(text, limits);
  const session = existing ?? (await intake.sessionAt({ channel, thread }, text, direct));
  const unread = isHistoryUnread(session, message.id);
  const args = invoked?.args ?? "";
  const outcome = stale
    ? TOO_OLD
    : (unknown ?? (await invoked?.command.run({ id, actor, channel, args, direct, session, policy, overtaken })));
  if (typeof outcome === "object") return startRun({ id, by, job: outcome, message, where: session });

  const earlier = unread ? await earlierRemarks(parts, session, message.id, message.at) : [];
  const { people } = session.state;
  // Whoever was alone with the bot no longer is.
  const newcomer = people.size > 0 && !people.has(actor.id);
  const remarks = stale || newcomer ? [await remarkOf(parts, session, message)] : [];
  const answer: Input[] = outcome === undefined ? [] : [{ type: "notice", id, actor: BOT, text: outcome }];
  await intake.submit(session, [...titleRemarks(message), ...earlier, ...remarks, ...answer]);
  return { session };
}
