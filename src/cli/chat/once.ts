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
function printPlain(event: StreamEvent): void {
  if (event.type === "notice") console.error(harmless(event.text));
  if (event.type === "tool.finished" && ["denied", "undelivered"].includes(event.outcome)) {
    console.error(`Refused: ${describeCall(event)} · ${harmless(oneLine(event.output, 300))}`);
  }
  if (event.type !== "run.ended") return;
  if (event.answer) console.log(harmless(event.answer));
  if (event.detail) console.error(harmless(event.detail));
}

/** `chat -p`. Resolves with the exit code. */
export async function once(directThread: DirectThread, adapter: DirectAdapter, text: string, json: boolean) {
  const { thread } = directThread.place;
  if (directThread.busy) {
    throw new SetupError(
      "That conversation has unfinished work.",
      `Finish it with \`threadhand chat --resume ${thread}\`.`,
    );
  }
  let code = 0;
  directThread.onEvent = (event) => {
    if (event.type === "run.ended") code = EXIT_CODES[event.reason];
    if (json) printEvent({ ...event, conversation: thread });
    else printPlain(event);
  };
  const command = commandIn(text, adapter);
  if (command && !adapter.commands.some(({ name }) => name === command[0])) {
    throw new SetupError(`There is no command /${command[0]}.`, "Try /help.");
  }
  const answer = await (command ? directThread.command(...command) : directThread.say(text, { unattended: true }));
  if (answer && json) printEvent({ type: "notice", text: answer, conversation: thread });
  else if (answer) console.log(harmless(answer));
  await directThread.unattended();
  return code;
}
