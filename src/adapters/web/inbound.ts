import { z } from "zod";
import { digest } from "../../base/ids.ts";
import { clip, plural, showInvisible } from "../../base/text.ts";
import { ACTIONS, type ChatMessage, type Inbound, type Listener } from "../../channels/adapter.ts";
import { fileKey } from "./archive.ts";
import { addressOf, type WebChat } from "./chat.ts";
import {
  BOT,
  type CallAnswer,
  type CallRequest,
  type Clicked,
  commandIn,
  ID_PATTERN,
  IDENTITIES,
  type Message,
  RATINGS,
  type Rated,
  type Reply,
  type Said,
  type Stopped,
} from "./protocol.ts";

export const Id = z.string().regex(ID_PATTERN, "That is not the id of a thread or message. Check the address.");

/** The shapes of what a page may send, in a chat with these channels. */
export function actionSchemas(channels: string[]) {
  const from = { user: z.enum(IDENTITIES.map(({ id }) => id)), channel: z.enum(channels) };
  return {
    said: z.object({ ...from, id: Id, thread: Id.optional(), text: z.string() }) satisfies z.ZodType<Said>,
    calling: z.object({ ...from, thread: Id.optional() }) satisfies z.ZodType<CallRequest>,
    answered: z.object({ call: Id, answer: z.string().max(20_000) }) satisfies z.ZodType<CallAnswer>,
    stopped: z.object({ ...from, thread: Id, message: Id }) satisfies z.ZodType<Stopped>,
    rated: z.object({
      ...from,
      thread: Id,
      message: Id,
      rating: z.enum(RATINGS).optional(),
    }) satisfies z.ZodType<Rated>,
    clicked: z.object({
      ...from,
      id: Id,
      request: z.string().max(500),
      action: z.enum(ACTIONS),
      choices: z.array(z.number().int().nonnegative()).optional(),
      text: z.string().optional(),
    }) satisfies z.ZodType<Clicked>,
  };
}

export function toChatMessage(message: Message): ChatMessage {
  const { id, channel, thread, at, author, view, files } = message;
  const person = IDENTITIES.find((identity) => identity.id === author);
  return {
    id,
    channel,
    thread,
    at,
    author: { id: author, name: (person ?? BOT).name, kind: person ? "person" : "self" },
    text: view.text,
    files: files.map((file, index) => ({ ...file, source: fileKey(message, index) })),
    mentioned: person !== undefined,
    direct: false,
  };
}

/** An action that cannot be done as it is. Its message is shown to the visitor. */
export class BadAction extends Error {
  override name = "BadAction";
}

const STARTED = /^Started( in a new thread)?\.$/;

/** Turns what the visitor does into the bot's events. */
export class Actions {
  constructor(
    private readonly chat: WebChat,
    private readonly listener: Listener,
    private readonly redact: (text: string) => string,
    private readonly messageChars = Number.POSITIVE_INFINITY,
  ) {}

  async say({ id, user, channel, thread, text: written }: Said, uploads: File[]): Promise<Reply> {
    const text = this.redact(written);
    if (!text.trim() && uploads.length === 0) throw new BadAction("Write a message or attach a file.");
    if (text.length > this.messageChars) {
      const limit = plural(this.messageChars, "character");
      throw new BadAction(`That is over the limit of ${limit} (limits.messageChars). Attach it as a file.`);
    }
    if (thread && (await this.chat.thread({ channel, thread })).length === 0) {
      throw new BadAction("This thread no longer exists. Start a new one in the channel.");
    }

    // With files it is a message, which the bot reads as a mention followed by a command; a command would drop them.
    const command = uploads.length === 0 && commandIn(text, this.listener.commands);
    if (command) return this.#command({ type: "command", id, user, channel, thread, direct: false, ...command });

    const files = await Promise.all(
      uploads.map(async (file) => ({
        name: clip(showInvisible(this.redact(file.name)), 200) || "file",
        mediaType: file.type || "application/octet-stream",
        content: new Uint8Array(await file.arrayBuffer()),
      })),
    );
    const message = await this.chat.add({ channel, thread }, { author: user, key: id, view: { text }, files });
    // A repeat is delivered again, as the bot may have died before it heard the first. It skips an id that it knows.
    const notice = await this.listener.receive({ type: "message", ...toChatMessage(message) });
    return { thread: message.thread, notice };
  }

  async #command(event: Extract<Inbound, { type: "command" }>): Promise<Reply> {
    const { channel, id } = event;
    const answer = await this.listener.receive(event);
    // The bot posts the first message of a command's new thread under a key made from the command's id.
    const root = addressOf({ channel }, BOT.id, digest(`${channel}:command:${id}`));
    // The page opens that thread, where an answer that was meant for the old place would mislead.
    if (await this.chat.message(root, root.id)) return { thread: root.id };
    // The page shows the run itself, so it needs no word that one has started.
    return { notice: answer?.length === 1 && STARTED.test(answer[0] ?? "") ? undefined : answer };
  }

  async click({ text, ...click }: Clicked): Promise<Reply> {
    return { notice: await this.listener.receive({ type: "click", ...click, text: text && this.redact(text) }) };
  }

  async rate({ user, channel, thread, message, rating }: Rated): Promise<Reply> {
    const place = { channel, thread };
    if (!(await this.chat.message(place, message))) throw new BadAction("This message no longer exists.");
    const notice = await this.listener.receive({ type: "feedback", user, channel, message, emoji: "button", rating });
    if (notice) return { notice };
    await this.chat.update(place, message, ({ ratings = {} }) => {
      const { [user]: _earlier, ...others } = ratings;
      return { ratings: rating ? { ...others, [user]: rating } : others };
    });
    return {};
  }

  async stop({ user, channel, thread, message }: Stopped): Promise<Reply> {
    const place = { channel, thread };
    if (!(await this.chat.message(place, message))) throw new BadAction("This message no longer exists.");
    const notice = await this.listener.receive({ type: "stop", user, channel, message });
    // The bot answers only a stop that stopped nothing, and such a stop is not shown on the message.
    if (notice) return { notice };
    await this.chat.update(place, message, ({ stoppedBy = [] }) => ({ stoppedBy: [...new Set([...stoppedBy, user])] }));
    return {};
  }
}
