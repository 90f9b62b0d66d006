import type { Logger } from "pino";
import { LEFT_OUT } from "../../agent/context/wording.ts";
import type { Input, InputOf } from "../../agent/log/inputs.ts";
import { messageOf } from "../../base/errors.ts";
import { bareId } from "../../base/place.ts";
import { clip, oneLine } from "../../base/text.ts";
import { BOT } from "../../sessions/inbox.ts";
import type { Session } from "../../sessions/session.ts";
import type { ChatMessage } from "../adapter.ts";
import type { PacedAdapter } from "../outbound/paced-adapter.ts";
import type { Access } from "./access.ts";
import type { Attachments } from "./attachments.ts";
import { remarkId, requestId } from "./input-ids.ts";

const HISTORY_TIMEOUT_MS = 5000;
const LONGEST_REMARK = 8000;
const LONGEST_QUOTE_IN_REMARK = 200;
const EARLIER_MESSAGES_WITH_FILES = 5;

type Said = Pick<ChatMessage, "id" | "author" | "text" | "files" | "repliesTo"> & { at?: number };

function note(id: string, text: string): Input {
  return { type: "remark", id: remarkId(id), actor: BOT, text, files: [], person: false };
}

export const titleRemarks = (message: ChatMessage | undefined): Input[] =>
  message?.title ? [note("title", `[The title of this thread is: ${oneLine(message.title, 300)}]`)] : [];

/** Whether the thread may hold messages from before `message` brought the bot in. A DM without threads never does. */
export const isHistoryUnread = ({ state, place, header }: Session, message: string | undefined): boolean =>
  !state.seen.size &&
  place.thread !== message &&
  !(header.direct && (!message || place.thread === bareId(place.channel)));

/** Turns what else was said in a thread into remarks: inputs that the next run reads as context. */
export class History {
  constructor(
    private readonly pacedAdapterOf: (channel: string) => PacedAdapter,
    private readonly accessTo: (channel: string) => Access,
    private readonly attachments: Attachments,
    private readonly log: Logger,
  ) {}

  /** One message that was not meant for the bot. */
  async remarkOf(session: Session, message: Said, withFiles = true): Promise<InputOf<"remark">> {
    const { author, repliesTo } = message;
    const { channel } = session.place;
    const { adapter } = this.pacedAdapterOf(channel);
    const person =
      author.kind === "person" ? await adapter.person(author.id, channel).catch(() => undefined) : undefined;
    // Someone who may not ask must not be able to fill the workspace either.
    const access = this.accessTo(channel);
    const mayAttach = async () =>
      author.kind === "bot" || (person && (await access.mayAsk(person, false).catch(() => false)));
    const saving = withFiles && message.files.length > 0 && (await mayAttach());
    const unsaved = message.files.map(({ name }) => `The attachment ${oneLine(name, 100)} was not saved.`);
    const { files, problems } = saving
      ? await this.attachments.save(session, message.files)
      : { files: [], problems: unsaved };
    const name = author.kind === "self" ? BOT.name : (person?.name ?? author.name ?? author.id);
    return {
      type: "remark",
      id: remarkId(message.id),
      actor: { id: author.id, name: author.kind === "bot" ? `${name} (a bot)` : name },
      text: [clip(message.text, LONGEST_REMARK), ...problems.map((problem) => `[${problem}]`)].join("\n"),
      files,
      person: author.kind === "person",
      at: message.at,
      quote: repliesTo && oneLine(repliesTo.text, LONGEST_QUOTE_IN_REMARK),
    };
  }

  /** The message that a request replies to, with its files unless they are saved already. */
  async quoted(session: Session, job: string, quoted: Said, earlier: Input[]): Promise<Input[]> {
    const ids = [remarkId(quoted.id), requestId(quoted.id)];
    const known = ids.some((id) => session.state.seen.has(id)) || earlier.some(({ id }) => ids.includes(id));
    const remark = await this.remarkOf(session, known ? { ...quoted, files: [] } : quoted);
    // Its author has not written in this thread, so the asker may still be alone with the bot.
    return [
      note(`reply:${job}`, "[The next request is a reply to this message:]"),
      { ...remark, id: `quote:${job}`, person: false },
    ];
  }

  /** What the thread said before `message` or, if that is not in it, before `at`. */
  async earlier(session: Session, message: string | undefined, at: number): Promise<Input[]> {
    const { place } = session;
    try {
      const history = await this.pacedAdapterOf(place.channel).history(place, "final", HISTORY_TIMEOUT_MS);
      const position = history.findIndex(({ id }) => id === message);
      const earlier = position < 0 ? history.filter((each) => each.at <= at) : history.slice(0, position);
      const withFiles = earlier.filter(({ files }) => files.length).slice(-EARLIER_MESSAGES_WITH_FILES);
      const remarks = earlier.map(async (each) => [
        ...(each.afterGap ? [note(`gap:${each.id}`, LEFT_OUT)] : []),
        await this.remarkOf(session, each, withFiles.includes(each)),
      ]);
      return [...titleRemarks(history.find(({ title }) => title)), ...(await Promise.all(remarks)).flat()];
    } catch (error) {
      this.log.warn({ session: session.id, problem: messageOf(error) }, "a thread's history could not be read");
      return [note("history", `[The earlier messages of this thread could not be read: ${messageOf(error)}]`)];
    }
  }
}
