import { type Message, type Part, Role, type Task } from "@a2a-js/sdk";
import { z } from "zod";
import { messageOf } from "../../../base/errors.ts";
import { digest } from "../../../base/ids.ts";
import type { Redactor } from "../../../base/redact.ts";
import { clip, oneLine, plural } from "../../../base/text.ts";
import { saveOutput } from "../../tools/saved.ts";
import type { Question, ToolContext } from "../../tools/tool.ts";
import { isPermitted } from "./http.ts";
import type { RemoteAgent } from "./remote-agent.ts";

const MOST_FILES = 10;
const QUESTION_LENGTH = 2500;
const OPTION_LENGTH = 200;

/** A2A has no form for choices. This is the data part that a Threadhand sends. */
const Choices = z.object({
  /** Without the list of options that the text part has. */
  question: z.string().optional(),
  options: z.array(z.string().min(1).max(OPTION_LENGTH)).max(100),
  multiple: z.boolean().catch(false),
});

/** Not every agent repeats its latest message in the task's status. */
const lastMessage = ({ status, history }: Task): Message | undefined =>
  status?.message ?? history.slice(-1).find(({ role }) => role === Role.ROLE_AGENT);

function wordsOf(parts: Part[] = []): string {
  const texts = parts.flatMap(({ content }) => (content?.$case === "text" ? content.value : []));
  const data = parts.flatMap(({ content }) => (content?.$case === "data" ? JSON.stringify(content.value) : []));
  return (texts.length ? texts : data).join("\n").trim();
}

/** What the agent says of the task's state, on one line. */
export const statusText = ({ status }: Task, redactor: Redactor): string =>
  oneLine(redactor.text(wordsOf(status?.message?.parts)), 200);

/** Tells a task's questions apart, since a task may still show the last one after it was answered. */
export function questionKey(task: Task): string {
  const { message, timestamp } = task.status ?? {};
  if (message) return digest(`${message.messageId} ${wordsOf(message.parts)}`);
  const asked = task.history.findLast(({ role }) => role === Role.ROLE_AGENT);
  return digest(`${asked?.messageId} ${timestamp}`);
}

export function questionOf(task: Task, redactor: Redactor): Question {
  const parts = lastMessage(task)?.parts ?? [];
  const [choices] = parts.flatMap(({ content }) => Choices.safeParse(content?.value).data ?? []);
  const words = clip(redactor.text(choices?.question || wordsOf(parts)), QUESTION_LENGTH);
  const options = [...new Set(choices?.options)];
  return {
    question: words || "It needs more input, and does not say what.",
    options,
    multi_select: choices?.multiple,
  };
}

/** The parts of an answer, in groups that each make one passage: the artifacts, then the closing message. */
function passagesOf(reply: Task | Message): Part[][] {
  if ("parts" in reply) return [reply.parts];
  const artifacts = reply.artifacts.map(({ parts }) => parts);
  const closing = lastMessage(reply)?.parts ?? [];
  const isRepeat =
    closing.length === 1 && artifacts.some((parts) => wordsOf(parts) === wordsOf(closing) && wordsOf(parts));
  return isRepeat ? artifacts : [...artifacts, closing];
}

/** All that an agent answered, as text. Its files are saved in the workspace, and named in the text. */
export async function outputOf(reply: Task | Message, remote: RemoteAgent, context: ToolContext): Promise<string> {
  let files = 0;
  async function save({ filename, mediaType }: Part, read: () => Promise<Uint8Array>): Promise<string> {
    if (++files > MOST_FILES) return "";
    const name = filename || `${context.call}.${/^\w+\/(\w+)$/.exec(mediaType)?.[1] ?? "bin"}`;
    try {
      const bytes = await read();
      const options = { mediaType: mediaType || "application/octet-stream", maxBytes: bytes.length };
      return `\n[File saved as ${(await saveOutput(context, name, bytes, options)).path}]\n`;
    } catch (error) {
      if (context.signal.aborted) throw error;
      // The task itself worked, and reporting it as failed would invite a second one.
      return `\n[The file ${name} could not be saved. ${messageOf(error)}]\n`;
    }
  }
  async function textOf(part: Part): Promise<string> {
    const { content } = part;
    switch (content?.$case) {
      // An artifact that was streamed has one text part for each piece, so nothing goes between them.
      case "text":
        return content.value;
      case "data":
        return `\n${JSON.stringify(content.value)}\n`;
      case "raw":
        return save(part, async () => content.value);
      case "url":
        return isPermitted(remote.settings, content.value)
          ? save(part, () => remote.download(content.value))
          : `\n[A file on another host, not fetched: ${content.value}]\n`;
      default:
        return "";
    }
  }
  const passages: string[] = [];
  for (const parts of passagesOf(reply)) {
    let passage = "";
    for (const part of parts) passage += await textOf(part);
    passages.push(passage.trim());
  }
  if (files > MOST_FILES)
    passages.push(`[${plural(files - MOST_FILES, "file")} left out: the limit is ${MOST_FILES}.]`);
  return passages.filter(Boolean).join("\n\n");
}
