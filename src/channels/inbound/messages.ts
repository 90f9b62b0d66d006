import type { Actor, Input, Job } from "../../agent/log/inputs.ts";
import { backoff, pause } from "../../base/async.ts";
import { plural } from "../../base/text.ts";
import { type ChatMessage, type Inbound, type Person, PlatformError } from "../adapter.ts";
import { escapeMarkdown, inlineCode } from "../outbound/markdown/literal.ts";
import type { Session } from "../sessions.ts";
import { Access, actorOf } from "./access.ts";
import { type Command, commandIn, unknownCommand } from "./commands/command.ts";
import { BOT, Refusal } from "./intake.ts";
import type { InboundParts } from "./parts.ts";
import { earlierRemarks, remarkOf, saveFiles } from "./surroundings.ts";

/** Acting on an older request could do harm: the incident that it was about may be over. */
const STALE_MS = 10 * 60_000;
const LOOK_UP_TRIES = 3;

const inputIdOf = (message: ChatMessage): string => `message:${message.id}`;

/** Without a mention, a message is for the bot only in a DM, or where its author is alone with the bot. */
function isForBot({ author, mentioned, direct }: ChatMessage, session: Session | undefined): boolean {
  if (author.kind !== "person") return false;
  if (mentioned || direct) return true;
  const { people, runs } = session?.state ?? {};
  return people?.size === 1 && people.has(author.id) && Boolean(runs?.some(({ startedAt }) => startedAt));
}

/** Throws a Refusal unless the person may ask here. */
async function askerOf(parts: InboundParts, user: string, channel: string, direct: boolean): Promise<Actor> {
  const { adapter } = parts.outlet;
  const access = new Access(adapter, parts.policyOf(channel), channel);
  let person: Person | undefined;
  let allowed = false;
  for (let tries = 1; !person; tries++) {
    try {
      const found = await adapter.person(user, channel);
      allowed = await access.mayAsk(found, direct);
      person = found;
    } catch (error) {
      const passing = error instanceof PlatformError && (error.kind === "passing" || error.kind === "limited");
      parts.log.warn({ channel, err: error }, "a look-up failed");
      if (!passing || tries >= LOOK_UP_TRIES)
        throw new Refusal("I could not check whether you may use me, so that was not accepted. Try again in a moment.");
      await pause(error.kind === "limited" ? Math.min(error.retryAfterMs, 30_000) : backoff(tries, 250, 1000));
    }
  }
  if (!allowed)
    throw new Refusal("You are not allowed to use me here. An operator can add you under `users` in the config.");
  return actorOf(person);
}

/** Resolves with the session, if the message was meant for the bot. */
export async function handleMessage(
  parts: InboundParts,
  message: ChatMessage,
  overtaken?: Promise<void>,
): Promise<Session | undefined> {
  const { sessions, intake, outlet, limits } = parts;
  const { author, channel, thread, direct, text } = message;
  const place = { channel, thread };
  const id = inputIdOf(message);
  const existing = await sessions.find(place);
  if (existing?.state.seen.has(id)) return undefined;
  if (!isForBot(message, existing)) {
    if (existing && !existing.state.seen.has(`remark:${message.id}`))
      await intake.submit(existing, [await remarkOf(parts, existing, message)]);
    return undefined;
  }
  // Heard once as context, a message without a mention must not start a run when it is delivered again.
  if (!message.mentioned && !direct && existing?.state.seen.has(`remark:${message.id}`)) return undefined;

  const actor = await askerOf(parts, author.id, channel, direct);
  if (text.length > limits.messageChars) {
    throw new Refusal(
      `That is over the limit of ${plural(limits.messageChars, "character")}, so it was not accepted. Attach it as a file.`,
    );
  }
  const session = existing ?? (await intake.sessionAt(place, text));
  if (Date.now() - message.at > STALE_MS) {
    const note = "I missed this while I was offline, and it is too old to act on now. Ask again if you still need it.";
    await intake.submit(session, [
      await remarkOf(parts, session, message),
      { type: "notice", id, actor: BOT, text: note },
    ]);
    return session;
  }

  const invoked = commandIn(text, parts.commands);
  const earlier = await earlierRemarks(parts, session, message);
  const outcome = invoked
    ? await invoked.command.run({
        id,
        actor,
        channel,
        args: invoked.args,
        direct,
        session,
        policy: parts.policyOf(channel),
        overtaken,
      })
    : (unknownCommand(text) ?? ({ type: "message", text, files: [] } satisfies Job));
  if (typeof outcome !== "object") {
    const { people } = session.state;
    // Whoever was alone with the bot no longer is.
    const newcomer = people.size > 0 && !people.has(actor.id) ? [await remarkOf(parts, session, message)] : [];
    const answer: Input[] = outcome === undefined ? [] : [{ type: "notice", id, actor: BOT, text: outcome }];
    await intake.submit(session, [...earlier, ...newcomer, ...answer]);
    return session;
  }

  await intake.admit(actor, session);
  outlet.acknowledge(place, message.id);
  const { job, before } = await withFiles(parts, session, message, actor, outcome);
  await intake.request(session, id, actor, job, message.id, [...earlier, ...before]);
  return session;
}

async function withFiles(parts: InboundParts, session: Session, message: ChatMessage, actor: Actor, job: Job) {
  const { files, problems } = await saveFiles(parts, session, message);
  const before: Input[] = [];
  if (problems.length) {
    before.push({
      type: "notice",
      id: `files:${message.id}`,
      actor: BOT,
      text: `⚠ ${escapeMarkdown(problems.join(" "))}`,
    });
  }
  if (job.type === "message") {
    return {
      job: { ...job, files, text: [job.text, ...problems.map((problem) => `[${problem}]`)].join("\n") },
      before,
    };
  }
  if (files.length) before.push({ type: "remark", id: `remark:${message.id}`, actor, text: "", files, person: true });
  return { job, before };
}

/** A native slash command. Its answer is private; work that it starts gets a thread. */
export async function handleCommand(
  parts: InboundParts,
  event: Extract<Inbound, { type: "command" }>,
): Promise<string | undefined> {
  const { sessions, intake } = parts;
  const { channel, thread, direct, args } = event;
  const actor = await askerOf(parts, event.user, channel, direct);
  const command: Command | undefined = parts.commands.find(({ name }) => name === event.name.toLowerCase());
  if (!command) return unknownCommand(`/${event.name}`) ?? "There is no such command. Try /help.";
  if (args.length > parts.limits.messageChars)
    throw new Refusal("That is too long for a command. Attach it as a file.");

  const id = `command:${event.id}`;
  const existing = thread === undefined ? undefined : await sessions.find({ channel, thread });
  const outcome = await command.run({
    id,
    actor,
    channel,
    args,
    direct,
    session: existing,
    policy: parts.policyOf(channel),
  });
  if (typeof outcome !== "object") return outcome ?? "Done.";

  await intake.admit(actor, existing);
  const typed = `/${command.name} ${args}`.trim();
  const opening = `${escapeMarkdown(actor.name)} asked: ${inlineCode(typed.length > 300 ? `/${command.name}` : typed)}`;
  const session =
    thread === undefined
      ? await intake.openThread(channel, `${channel}:${id}`, opening, typed)
      : await intake.sessionAt({ channel, thread }, typed);
  await intake.request(session, id, actor, outcome, thread === undefined ? session.place.thread : undefined);
  return thread === undefined ? "Started in a new thread." : "Started.";
}
