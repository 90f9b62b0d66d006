import type { Input } from "../../agent/log/inputs.ts";
import { escapeMarkdown, inlineCode } from "../../base/markdown.ts";
import type { Inbound } from "../adapter.ts";
import { Access } from "./access.ts";
import { unknownCommand } from "./commands/command.ts";
import { BOT } from "./intake.ts";
import type { InboundParts } from "./parts.ts";
import { checkLength } from "./start-run.ts";

/** A native slash command. Its answer is private; work that it starts is announced in its thread. */
export async function handleCommand(
  parts: InboundParts,
  event: Extract<Inbound, { type: "command" }>,
): Promise<string | undefined> {
  const { sessions, pacedAdapter, startRun, limits, log } = parts;
  const { channel, thread, direct, args } = event;
  const policy = parts.policyOf(channel);
  const actor = await new Access(pacedAdapter.adapter, policy, channel).asker(event.user, direct, log);
  const command = parts.commands.find(({ name }) => name === event.name.toLowerCase());
  if (!command) return unknownCommand(`/${event.name}`) ?? "There is no such command. Try /help.";
  checkLength(args, limits);

  const id = `command:${event.id}`;
  const session = thread === undefined ? undefined : await sessions.find({ channel, thread });
  const job = await command.run({ id, actor, channel, args, direct, session, policy });
  if (typeof job !== "object") return job ?? "Done.";

  const title = `/${command.name} ${args}`.trim();
  const opening = `${escapeMarkdown(actor.name)} asked: ${inlineCode(title.length > 300 ? `/${command.name}` : title)}`;
  // Others cannot see a native command, so the thread is told who typed it. A DM has no others.
  const told: Input[] =
    thread === undefined || direct ? [] : [{ type: "notice", id: `typed:${id}`, actor: BOT, text: opening }];
  const where = session ?? { channel, thread, title, opening, direct };
  await startRun({ id, by: { person: event.user }, job, where, before: () => told });
  return thread === undefined ? "Started in a new thread." : "Started.";
}
