import { isDeepStrictEqual } from "node:util";
import { Archive, StoredMessage } from "../adapters/web/archive.ts";
import type { Message } from "../adapters/web/protocol.ts";
import { BOT } from "../sessions/inbox.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Store } from "../store/store.ts";
import type { Phrases, Said } from "./phrases.ts";
import { isAt, type Subject } from "./subject.ts";
import type { Findings } from "./survey.ts";
import { blank, editTexts } from "./texts.ts";

/** The local chat has no platform behind it, so its messages are the bot's to erase. */
export class WebChat {
  readonly #archive;

  constructor(
    store: Store,
    private readonly sessions: Sessions,
    private readonly subject: Subject,
  ) {
    this.#archive = new Archive(store);
  }

  #isOwn(message: Message): boolean {
    return message.author === this.subject.user || isAt(this.subject, message);
  }

  async said(): Promise<Said[]> {
    const said: Said[] = [];
    for await (const message of this.#archive.all())
      if (message.author !== BOT.id && this.#isOwn(message)) said.push({ text: message.view.text, at: message.at });
    return said;
  }

  /** The messages that change, as they will be. `ownJobs` has the session and input of each of the subject's runs. */
  async erased({ threads }: Findings, phrases: Phrases, ownJobs: Set<string>): Promise<Message[]> {
    const changed: Message[] = [];
    for await (const message of this.#archive.all()) {
      const { author, channel, thread, id } = message;
      const isBots = author === BOT.id;
      const session = isBots ? (await this.sessions.threads.get(`${channel}:${thread}`))?.session : undefined;
      const known = threads[session ?? ""];
      const owner = known && (await this.sessions.ownerOf(channel, id));
      const isOwn = this.#isOwn(message) || known?.whole || (owner && ownJobs.has(`${owner.session}:${owner.job}`));
      if (!isOwn && !known) continue;
      const view = editTexts(StoredMessage.shape.view, message.view, isOwn ? blank : phrases.removeFrom);
      const erased = { ...message, view, files: isOwn ? [] : message.files };
      if (!isDeepStrictEqual(erased, message)) changed.push(erased);
    }
    return changed;
  }

  async replace(message: Message): Promise<void> {
    if (!message.files.length) await this.#archive.removeFilesOf(message);
    await this.#archive.replace(message);
  }
}
