import type { Actor } from "../../../agent/log/inputs.ts";
import type { Job } from "../../../agent/log/job.ts";
import { inlineCode } from "../../../base/markdown.ts";
import type { Session } from "../../../sessions/session.ts";
import type { CommandOption } from "../../command-options.ts";
import type { Policy } from "../../policy.ts";
import type { Access } from "../access.ts";

export interface Invocation {
  /** The same if the command is delivered again. */
  id: string;
  actor: Actor;
  channel: string;
  /** Of a native command in a thread, which may have no session yet. */
  thread?: string;
  args: string;
  direct: boolean;
  /** It is a native slash command, so only the person who typed it sees the answer. */
  native?: boolean;
  /** Of the thread that it was typed in. */
  session?: Session;
  policy: Policy;
  access: Access;
  /** An immediate command skips the line of messages. This resolves once those that it skipped are in the log. */
  overtaken?: Promise<void>;
}

export interface Command {
  name: string;
  /** What may follow the name, as /help shows it. */
  usage?: string;
  description: string;
  /** The parts of `usage`, in order. Without them, a command that has a `usage` takes one text. */
  options?: CommandOption<{ policy: Policy }>[];
  /** It starts no run, so it waits for nothing that came before it. */
  immediate?: boolean;
  /** It also works without its slash, when it is the whole message. */
  bare?: boolean;
  /** Markdown to answer with, or a job to queue, or nothing if the effect speaks for itself. */
  run(invocation: Invocation): Promise<string | Job | undefined>;
}

export function commandIn(text: string, commands: readonly Command[]): { command: Command; args: string } | undefined {
  const [, slash, word = "", rest = ""] = /^(\/?)([a-z]+)(?:[.!?]*$|\s+(.*)$)/is.exec(text.trim()) ?? [];
  const command = commands.find(({ name }) => name === word.toLowerCase());
  // "stop the database" is a request, not a stop.
  return command && (slash || (command.bare && !rest)) ? { command, args: rest } : undefined;
}

/** Only a lone `/word` is taken for a mistyped command: "/tmp is full" is a message. */
export const unknownCommand = (text: string): string | undefined =>
  /^\/[a-z]{1,32}$/i.test(text.trim()) ? `There is no command ${inlineCode(text.trim())}. Try \`/help\`.` : undefined;

export const needsThread = (name: string): string =>
  `\`/${name}\` acts on one thread. Send it to me inside that thread; on Slack or Discord, after a mention.`;
