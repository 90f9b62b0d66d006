import type { DirectAdapter } from "../../adapters/direct/adapter.ts";
import type { StreamEvent } from "../../adapters/direct/event-stream.ts";
import type { DirectThread } from "../../adapters/direct/thread.ts";
import { commandIn } from "../../adapters/terminal/chat.ts";
import { describeCall } from "../../adapters/terminal/screen.ts";
import { harmless, jsonLine } from "../../adapters/terminal/text.ts";
import type { Ending } from "../../agent/log/events.ts";
import { SetupError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";

const EXIT_CODES: Record<Ending, number> = { completed: 0, failed: 1, limit: 2, budget: 3, stopped: 130 };

export const printEvent = (event: object): void => console.log(jsonLine({ v: 1, ...event }));

/** The answer goes to stdout, and whatever else a person should know to stderr. */
function printPlain(happening: StreamEvent): void {
  if (happening.type === "notice") console.error(harmless(happening.text));
  if (happening.type === "tool.finished" && ["denied", "undelivered"].includes(happening.outcome)) {
    console.error(`Refused: ${describeCall(happening)} · ${harmless(oneLine(happening.output, 300))}`);
  }
  if (happening.type !== "run.ended") return;
  if (happening.answer) console.log(harmless(happening.answer));
  if (happening.detail) console.error(harmless(happening.detail));
}

/** `chat -p`. Resolves with the exit code. */
export async function once(conversation: DirectThread, adapter: DirectAdapter, text: string, json: boolean) {
  const { thread } = conversation.place;
  if (conversation.busy) {
    throw new SetupError(
      "That conversation has unfinished work.",
      `Finish it with \`threadhand chat --resume ${thread}\`.`,
    );
  }
  let code = 0;
  conversation.onEvent = (happening) => {
    if (happening.type === "run.ended") code = EXIT_CODES[happening.reason];
    if (json) printEvent({ ...happening, conversation: thread });
    else printPlain(happening);
  };
  const command = commandIn(text, adapter);
  if (command && !adapter.commands.some(({ name }) => name === command[0])) {
    throw new SetupError(`There is no command /${command[0]}.`, "Try /help.");
  }
  const answer = await (command ? conversation.command(...command) : conversation.say(text, { unattended: true }));
  if (answer && json) printEvent({ type: "notice", text: answer, conversation: thread });
  else if (answer) console.log(harmless(answer));
  await conversation.unattended();
  return code;
}
