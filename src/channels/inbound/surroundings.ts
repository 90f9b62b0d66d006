import { LEFT_OUT } from "../../agent/context/wording.ts";
import type { Input, InputOf } from "../../agent/log/inputs.ts";
import { messageOf } from "../../base/errors.ts";
import { bareId } from "../../base/place.ts";
import { clip, oneLine } from "../../base/text.ts";
import type { Session } from "../../sessions/session.ts";
import type { FileRef } from "../../workspace/files.ts";
import { attachmentFolder } from "../../workspace/files.ts";
import type { Attachment, ChatMessage } from "../adapter.ts";
import { Access } from "./access.ts";
import { BOT } from "./intake.ts";
import type { InboundParts } from "./parts.ts";

const HISTORY_PATIENCE_MS = 5000;
const LONGEST_REMARK = 8000;
const EARLIER_MESSAGES_WITH_FILES = 5;

const LONGEST_QUOTE_IN_REMARK = 200;

/** What it takes to read a platform's messages and files. */
export type Reader = Pick<InboundParts, "pacedAdapter" | "limits" | "log" | "policyOf" | "workspaceOf">;

type Said = Pick<ChatMessage, "id" | "author" | "text" | "files" | "repliesTo">;

const note = (id: string, text: string): Input => ({
  type: "remark",
  id: `remark:${id}`,
  actor: BOT,
  text,
  files: [],
  person: false,
});

/** Saves a message's files to the workspace. Each that could not be saved gives a problem, in words for people. */
export async function saveFiles(parts: Reader, session: Session, attachments: Attachment[]) {
  const { attachmentMb } = parts.limits;
  const maxBytes = attachmentMb * 2 ** 20;
  const files: FileRef[] = [];
  const problems: string[] = [];
  for (const file of attachments) {
    try {
      if (file.bytes > maxBytes) throw new Error(`It is over the limit of ${attachmentMb} MB (limits.attachmentMb).`);
      const content = await parts.pacedAdapter.adapter.download(file);
      const folder = attachmentFolder(session.id);
      files.push(
        await parts
          .workspaceOf(session.place.channel)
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
  parts: Reader,
  session: Session,
  message: Said,
  withFiles = true,
): Promise<InputOf<"remark">> {
  const { adapter } = parts.pacedAdapter;
  const { author, repliesTo } = message;
  const { channel } = session.place;
  const person = author.kind === "person" ? await adapter.person(author.id, channel).catch(() => undefined) : undefined;
  // Someone who may not ask must not be able to fill the workspace either.
  const access = new Access(adapter, parts.policyOf(channel), channel);
  const mayAttach = async () =>
    author.kind === "bot" || (person && (await access.mayAsk(person, false).catch(() => false)));
  const saving = withFiles && message.files.length > 0 && (await mayAttach());
  const unsaved = message.files.map(({ name }) => `The attachment ${oneLine(name, 100)} was not saved.`);
  const { files, problems } = saving
    ? await saveFiles(parts, session, message.files)
    : { files: [], problems: unsaved };
  const name = author.kind === "self" ? BOT.name : (person?.name ?? author.name ?? author.id);
  const quote = repliesTo ? `[in reply to: ${oneLine(repliesTo.text, LONGEST_QUOTE_IN_REMARK)}] ` : "";
  return {
    type: "remark",
    id: `remark:${message.id}`,
    actor: { id: author.id, name: author.kind === "bot" ? `${name} (a bot)` : name },
    text: [quote + clip(message.text, LONGEST_REMARK), ...problems.map((problem) => `[${problem}]`)].join("\n"),
    files,
    person: author.kind === "person",
  };
}

/** The message that a request replies to, with its files unless they are saved already. */
export async function quotedRemarks(parts: Reader, session: Session, job: string, quoted: Said, earlier: Input[]) {
  const ids = [`remark:${quoted.id}`, `message:${quoted.id}`];
  const known = ids.some((id) => session.state.seen.has(id)) || earlier.some(({ id }) => ids.includes(id));
  const remark = await remarkOf(parts, session, known ? { ...quoted, files: [] } : quoted);
  // Its author has not written in this thread, so the asker may still be alone with the bot.
  return [
    note(`reply:${job}`, "[The next request is a reply to this message:]"),
    { ...remark, id: `quote:${job}`, person: false },
  ];
}

export const titleRemarks = (message: ChatMessage | undefined): Input[] =>
  message?.title ? [note("title", `[The title of this thread is: ${oneLine(message.title, 300)}]`)] : [];

/** Whether a thread may have said something before `message` brought the bot in. A whole DM never has. */
export const isHistoryUnread = ({ state, place, header }: Session, message: string | undefined): boolean =>
  !state.seen.size &&
  place.thread !== message &&
  !(header.direct && (!message || place.thread === bareId(place.channel)));

/** What the thread said before `message` or, if it is not there, before `at`. */
export async function earlierRemarks(
  parts: Reader,
  session: Session,
  message: string | undefined,
  at: number,
): Promise<Input[]> {
  try {
    const history = await parts.pacedAdapter.history(session.place, "final", HISTORY_PATIENCE_MS);
    const position = history.findIndex(({ id }) => id === message);
    const earlier = position < 0 ? history.filter((each) => each.at <= at) : history.slice(0, position);
    const withFiles = earlier.filter(({ files }) => files.length).slice(-EARLIER_MESSAGES_WITH_FILES);
    const remarks = earlier.map(async (each) => [
      ...(each.afterGap ? [note(`gap:${each.id}`, LEFT_OUT)] : []),
      await remarkOf(parts, session, each, withFiles.includes(each)),
    ]);
    return [...titleRemarks(history.find(({ title }) => title)), ...(await Promise.all(remarks)).flat()];
  } catch (error) {
    parts.log.warn({ session: session.id, problem: messageOf(error) }, "a thread's history could not be read");
    return [note("history", `[The earlier messages of this thread could not be read: ${messageOf(error)}]`)];
  }
}
