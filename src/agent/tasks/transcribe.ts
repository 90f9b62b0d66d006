import type { FileRef } from "../../workspace/files.ts";
import { asData } from "../context/wording.ts";
import type { Event } from "../log/events.ts";
import type { Frame, State } from "../log/state.ts";
import { textOf } from "../messages.ts";
import { commitIntent, modelNamed, type TaskContext } from "../runtime.ts";
import { callModel } from "./model-call.ts";

/** How Slack and Discord name a recording that was made in the chat. */
const VOICE_NOTE = /voice|audio[ _-]?(message|clip)/i;

/** A voice note is the requester's own words. Any other recording that comes with a typed request is data. */
function isSpokenRequest({ runs }: State, file: FileRef): boolean {
  const isAttached = runs.some(
    ({ job }) => job.type === "message" && job.text.trim() && job.files.some(({ path }) => path === file.path),
  );
  return !isAttached || VOICE_NOTE.test(file.name);
}

export async function transcribe(context: TaskContext, frame: Frame, file: FileRef): Promise<void> {
  const { setup } = context;
  const ofTool = frame.speech?.includes(file);
  const heard = (text: string): Event => ({
    type: "audio.heard",
    path: file.path,
    text,
    frame: ofTool ? frame.id : undefined,
  });
  const notTranscribed = (why: string): Event[] => [
    heard("It was not transcribed, so you cannot know what it says."),
    { type: "notice.given", text: `I cannot listen to that recording. ${why}` },
  ];
  if (!setup.policy.transcription) {
    await commitIntent(context, () =>
      notTranscribed("Type it out, or have `transcription` set to a model in the config."),
    );
    return;
  }
  const marked = (text: string) =>
    !ofTool && isSpokenRequest(context.journal.state, file) ? text : asData("transcript", text);
  await callModel(context, {
    frame,
    purpose: "transcription",
    model: modelNamed(setup, setup.policy.transcription),
    request: { system: "", messages: [{ role: "user", text: "", files: [file] }], tools: [], prefix: "", cacheKey: "" },
    eventsAfter: ({ parts, failure }) => (failure ? notTranscribed(failure.message) : [heard(marked(textOf(parts)))]),
  });
}
