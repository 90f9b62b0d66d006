import { waitAtMost } from "../../base/deadline.ts";
import type { ChatMessage } from "../../channels/adapter.ts";
import { type Api, type Identity, isDirect, slackId } from "./api.ts";
import { attachedTo, bodyOf, filesOf } from "./content.ts";
import { attachmentOf, captionOf, fileInfo, isStub, type SlackFile } from "./files.ts";
import { flatten } from "./flatten.ts";
import { Lookup } from "./lookup.ts";
import { authorOf, type SlackMessage, threadOf } from "./messages.ts";
import type { Names } from "./names.ts";
import { callsOnGroup, mentionsIn } from "./text.ts";

/** files.info allows 100 calls a minute, so a long history has only its newest stubs looked up. */
const STUBS = { most: 20, waitMs: 5000, ageMs: 60_000 };

const timeOf = (ts: string) => Math.floor(Number(ts) * 1000);

/** Turns Slack's messages into the port's, with the names and files that a person would see. Channel ids are bare. */
export class MessageReader {
  readonly #files: Lookup<SlackFile>;

  constructor(
    api: Api,
    private readonly self: () => Promise<Identity>,
    private readonly names: Names,
  ) {
    this.#files = new Lookup((id) => fileInfo(api, id));
  }

  async read(message: SlackMessage, channel: string): Promise<ChatMessage> {
    return this.#translate(message, channel, await this.#lookUpStubs([message]));
  }

  /** `messages` are oldest first. */
  async readAll(messages: SlackMessage[], channel: string): Promise<ChatMessage[]> {
    const stubs = await this.#lookUpStubs(messages);
    return Promise.all(messages.map((message) => this.#translate(message, channel, stubs)));
  }

  /** A stub that cannot be looked up now keeps its id for a name, and is looked up again when it is downloaded. */
  async #lookUpStubs(messages: SlackMessage[]): Promise<Map<string, SlackFile>> {
    const found = new Map<string, SlackFile>();
    const stubs = messages.flatMap(filesOf).filter(isStub).slice(-STUBS.most);
    const lookups = stubs.map(async ({ id }) => found.set(id, await this.#files.get(id, STUBS.ageMs)));
    if (lookups.length > 0) await waitAtMost(STUBS.waitMs, Promise.allSettled(lookups));
    return found;
  }

  async #translate(message: SlackMessage, channel: string, stubs: Map<string, SlackFile>): Promise<ChatMessage> {
    const self = await this.self();
    const author = authorOf(message, self);
    const sender = message.user ?? message.bot_id;
    if (author.kind === "bot" && sender) author.name ??= await this.names.ofBot(sender);
    const body = bodyOf(message, author.kind);
    const files = filesOf(message).map((file) => stubs.get(file.id) ?? file);
    const mention = `<@${self.user_id}(?:\\|[^<>]*)?>`;
    const markup = flatten([
      body.replace(new RegExp(`^\\s*${mention}[:,]?|${mention} ?`, "g"), ""),
      attachedTo(message),
      files.map(captionOf),
    ]);
    const mentioned = mentionsIn(body);
    const addressesOthers = callsOnGroup(body) || mentioned.some((id) => id !== self.user_id && id !== message.user);
    const botIds = [message.bot_id, message.app_id ?? message.bot_profile?.app_id].flatMap((id) =>
      id ? slackId(id) : [],
    );
    return {
      channel: slackId(channel),
      thread: threadOf(message, channel),
      id: message.ts,
      at: timeOf(message.ts),
      author,
      text: (await this.names.spellOut(markup, channel)).trim(),
      files: files.flatMap(attachmentOf),
      mentioned: mentioned.includes(self.user_id),
      direct: isDirect(channel),
      ...(author.kind === "bot" && { botIds }),
      ...(message.reply_count && { replies: message.reply_count }),
      ...(addressesOthers && { addressesOthers }),
      ...(message.edited && { editedAt: timeOf(message.edited.ts) }),
    };
  }
}
