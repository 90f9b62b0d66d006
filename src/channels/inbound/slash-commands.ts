import type { Input } from "../../agent/log/inputs.ts";
import { escapeMarkdown, inlineCode } from "../../base/markdown.ts";
import { BOT } from "../../sessions/inbox.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Inbound } from "../adapter.ts";
import type { Access } from "./access.ts";
import type { Admission } from "./admission.ts";
import { type Command, unknownCommand } from "./commands/command.ts";
import type { StartRun } from "./start-run.ts";

interface SlashCommandDeps {
  sessions: Sessions;
  admission: Admission;
  startRun: StartRun;
  commands: readonly Command[];
  accessTo(channel: string): Access;
}

/** A native slash command. Its answer is private; work that it starts is announced in its thread. */
export const slashCommandHandler =
  ({ sessions, admission, startRun, commands, accessTo }: SlashCommandDeps) =>
  async (event: Extract<Inbound, { type: "command" }>): Promise<string> => {
    const { channel, thread, direct, args } = event;
    const access = accessTo(channel);
    const actor = await access.asker(event.user, direct);
    const command = commands.find(({ name }) => name === event.name.toLowerCase());
    if (!command) return unknownCommand(`/${event.name}`) ?? "There is no such command. Try /help.";
    admission.checkLength(args);

    const id = `command:${event.id}`;
    const session = thread === undefined ? undefined : await sessions.find({ channel, thread });
    const job = await command.run({
      id,
      actor,
      channel,
      thread,
      args,
      direct,
      native: true,
      session,
      access,
      policy: access.policy,
    });
    if (typeof job !== "object") return job ?? "Done.";

    const title = `/${command.name} ${args}`.trim();
    const opening = `${escapeMarkdown(actor.name)} asked: ${inlineCode(title.length > 300 ? `/${command.name}` : title)}`;
    // Others cannot see a native command, so the thread is told who typed it. A DM has no others.
    const notices: Input[] =
      thread === undefined || direct ? [] : [{ type: "notice", id: `typed:${id}`, actor: BOT, text: opening }];
    const where = session ?? { channel, thread, title, opening, direct };
    await startRun({ id, by: { person: event.user }, job, where, before: () => notices });
    return thread === undefined ? "Started in a new thread." : "Started.";
  };
