import type { Input } from "../../agent/log/inputs.ts";
import type { FileRef } from "../../agent/messages.ts";
import { messageOf } from "../../base/errors.ts";
import { clip, oneLine } from "../../base/text.ts";
import type { ChatMessage } from "../adapter.ts";
import type { Session } from "../sessions.ts";
import { Access } from "./access.ts";
import { BOT } from "./intake.ts";
import type { InboundParts } from "./parts.ts";

const HISTORY_PATIENCE_MS = 5000;
const LONGEST_REMARK = 8000;
const EARLIER_MESSAGES_WITH_FILES = 5;

export const attachmentFolder = (session: string): string => `attachments/${session}`;

/** Saves a message's files to the workspace. Each that could not be saved gives a problem, in words for people. */
export async function saveFiles(parts: InboundParts, session: Session, message: ChatMessage) {
  const { attachmentMb } = parts.limits;
  const maxBytes = attachmentMb * 2 ** 20;
  const files: FileRef[] = [];
  const problems: string[] = [];
  for (const file of message.files) {
    try {
      if (file.bytes > maxBytes) throw new Error(`It is over the limit of ${attachmentMb} MB (limits.attachmentMb).`);
      const content = await parts.outlet.adapter.download(file);
      const folder = attachmentFolder(session.id);
      files.push(
        await parts
          .workspaceOf(message.channel)
          .save(folder, file.name, content, { mediaType: file.mediaType, maxBytes }),
      );
    } catch (error) {
      problems.push(`The attachment ${oneLine(file.name, 100)} could not be read. ${messageOf(error)}`);
    }
  }
  return { files, problems };
}

/** A message that was not meant for the bot, as context for its next run. */
export async function remarkOf(
  parts: InboundParts,
  session: Session,
  message: ChatMessage,
  withFiles = true,
): Promise<Input> {
  const { adapter } = parts.outlet;
  const { author, channel } = message;
  const person = author.kind === "person" ? await adapter.person(author.id, channel).catch(() => undefined) : undefined;
  // Someone who may not ask must not be able to fill the workspace either.
  const access = new Access(adapter, parts.policyOf(channel), channel);
  const mayAttach = async () =>
    author.kind === "bot" || (person && (await access.mayAsk(person, false).catch(() => false)));
  const saving = withFiles && message.files.length > 0 && (await mayAttach());
  const unsaved = message.files.map(({ name }) => `The attachment ${oneLine(name, 100)} was not saved.`);
  const { files, problems } = saving ? await saveFiles(parts, session, message) : { files: [], problems: unsaved };
  const name = author.kind === "self" ? BOT.name : (person?.name ?? author.name ?? author.id);
  return {
    type: "remark",
    id: `remark:${message.id}`,
    actor: { id: author.id, name: author.kind === "bot" ? `${name} (a bot)` : name },
    text: [clip(message.text, LONGEST_REMARK), ...problems.map((problem) => `[${problem}]`)].join("\n"),
    files,
    person: author.kind === "person",
  };
}

/** What a thread had said before the bot was first brought in. */
export async function earlierRemarks(parts: InboundParts, session: Session, message: ChatMessage): Promise<Input[]> {
  if (session.state.seen.size || message.thread === message.id || message.direct) return [];
  try {
    const history = await parts.outlet.history(session.place, "final", HISTORY_PATIENCE_MS);
    const position = history.findIndex(({ id }) => id === message.id);
    const earlier = position < 0 ? history.filter(({ at }) => at <= message.at) : history.slice(0, position);
    const withFiles = earlier.filter(({ files }) => files.length).slice(-EARLIER_MESSAGES_WITH_FILES);
    return await Promise.all(earlier.map((each) => remarkOf(parts, session, each, withFiles.includes(each))));
  } catch (error) {
    parts.log.warn({ session: session.id, problem: messageOf(error) }, "a thread's history could not be read");
    const text = `[The earlier messages of this thread could not be read: ${messageOf(error)}]`;
    return [{ type: "remark", id: "remark:history", actor: BOT, text, files: [], person: false }];
  }
}
