import type { Logger } from "pino";
import { isOpen } from "../../agent/log/state.ts";
import type { FileRef } from "../../agent/messages.ts";
import { messageOf } from "../../base/errors.ts";
import { digest } from "../../base/ids.ts";
import type { Records } from "../../store/log.ts";
import { type Adapter, PlatformError, type Upload } from "../adapter.ts";
import { asStoreFault, type Session, type Sessions } from "../sessions.ts";
import { finishPost, type Mark, type Screen } from "./screen.ts";
import { hashOf, isAnswer, type Stroke, surplusOf } from "./strokes.ts";
import type { Item } from "./views/views.ts";

const EDITS_BEFORE_REPOSTING = 5;
const POSTS_BEFORE_UNDELIVERED = 8;

export interface BrushParts {
  sessions: Sessions;
  screens: Records<Screen>;
  readFile(channel: string, file: FileRef): Promise<Uint8Array>;
  /** Tells the run that nobody could be shown its card. */
  undelivered(session: Session, request: string, reason: string): Promise<void>;
  /** Says something in the thread, once for each id. */
  notify(session: Session, id: string, text: string): Promise<void>;
}

type Paced = <T>(call: () => Promise<T>) => Promise<T>;

/**
 * Carries out one session's strokes, and keeps its screen record. Only "a post has begun" must be stored before it
 * happens; whatever else a crash loses is found out again, or done again harmlessly.
 */
export class Brush {
  #unsaved = false;

  constructor(
    private readonly session: Session,
    readonly screen: Screen,
    private readonly adapter: Adapter,
    private readonly parts: BrushParts,
    private readonly log: Logger,
  ) {}

  async save(): Promise<void> {
    if (!this.#unsaved) return;
    await this.parts.screens.set(this.session.id, this.screen).catch(asStoreFault);
    this.#unsaved = false;
  }

  /** Turns the messages that no item stands for into litter. */
  discardSurplus(items: Item[]): void {
    for (const [key, { id, replaces, postingAt, generation }] of surplusOf(items, this.screen)) {
      const message = id ?? replaces;
      if (!message || postingAt !== undefined) continue;
      this.screen.litter.push(message);
      this.#mark(key, { generation: generation + 1 });
    }
  }

  finish(post: number): void {
    finishPost(this.screen, post);
    this.#unsaved = true;
  }

  async paint(stroke: Stroke, paced: Paced): Promise<void> {
    const { adapter } = this;
    const { place, header } = this.session;
    const { key } = stroke;
    switch (stroke.operation) {
      case "open":
        await paced(async () => adapter.open?.(place, header.title));
        this.screen.opened = true;
        return;
      case "history": {
        const id = await paced(() => adapter.find(place, this.#postKey(key), this.#markOf(key).postingAt ?? 0));
        return id === undefined ? this.#notLanded(key) : this.#landed(key, id, stroke.item);
      }
      case "remove":
        await paced(() => adapter.remove(place, key));
        return this.#removed(key);
      case "edit":
        return this.#edit(stroke.item, paced);
      default:
        return this.#post(stroke.item, paced);
    }
  }

  /** Decides what a failed stroke means. Unless something here changes the screen record, it is tried again. */
  async recover({ key, operation, item }: Stroke, error: PlatformError, failures: number): Promise<void> {
    const lasting = error.kind === "gone" || error.kind === "refused";
    if (operation === "edit") {
      const hopeless = error.kind === "passing" && failures >= EDITS_BEFORE_REPOSTING && isAnswer(item);
      if (lasting || hopeless) this.#renew(key, error.kind !== "gone");
    } else if (operation === "post" || operation === "upload") {
      if (error.kind !== "passing") this.#notLanded(key);
      const dispensable = operation === "upload" || isOpen(item.card);
      if (lasting || (dispensable && failures >= POSTS_BEFORE_UNDELIVERED)) await this.#giveUp(item, error);
    } else if (lasting) {
      // After "open", the post that follows will fail in its turn, and say why.
      if (operation === "open") this.screen.opened = true;
      else if (operation === "remove") this.#removed(key);
      else this.#notLanded(key);
    }
  }

  async #post(item: Item, paced: Paced): Promise<void> {
    const { adapter, session } = this;
    const { content, key } = item;
    if (this.#markOf(key).id !== undefined) this.#renew(key, true);
    // A gateway that stood in while this one was frozen may have posted it already.
    const stored = await this.parts.screens.get(session.id).catch(asStoreFault);
    if (stored && isAhead(stored, item, this.#markOf(key))) {
      Object.assign(this.screen, stored);
    } else if ("view" in content) {
      this.#mark(key, { ...this.#markOf(key), postingAt: Date.now() });
      await this.save();
      const id = await paced(() => adapter.post(session.place, content.view, this.#postKey(key)));
      await this.#landed(key, id, item, hashOf(item));
    } else {
      const upload = await this.#uploadOf(content);
      await paced(() => adapter.upload(session.place, upload, this.#postKey(key)));
      await this.#landed(key, "");
    }
  }

  async #uploadOf(content: Exclude<Item["content"], { view: unknown }>): Promise<Upload> {
    const refuse = (problem: unknown): never => {
      throw new PlatformError("refused", messageOf(problem));
    };
    const { channel } = this.session.place;
    const upload =
      "file" in content
        ? { name: content.file.name, content: await this.parts.readFile(channel, content.file).catch(refuse) }
        : { name: content.attachment.name, content: Buffer.from(content.attachment.text) };
    const fits = upload.content.length <= this.adapter.limits.uploadBytes;
    return fits ? upload : refuse("It is larger than the platform takes.");
  }

  async #edit(item: Item, paced: Paced): Promise<void> {
    const { content, key, kind } = item;
    const mark = this.#markOf(key);
    const { id } = mark;
    if (id === undefined || !("view" in content)) return;
    mark.hash = undefined;
    await paced(() => this.adapter.edit(this.session.place, id, content.view));
    mark.hash = hashOf(item);
    if (kind === "notice") mark.writtenAt = Date.now();
    // A frame is not worth a write.
    this.#unsaved ||= kind !== "draft";
  }

  /** The message is noted first for 🛑: after a store fault in between, it is looked for and noted again. */
  async #landed(key: string, id: string, item?: Item, hash?: string): Promise<void> {
    const { session, parts } = this;
    if (item?.run && !item.run.end) {
      const owner = { session: session.id, job: item.run.input };
      await parts.sessions.messages.set(`${session.place.channel}:${id}`, owner).catch(asStoreFault);
    }
    const { generation, replaces } = this.#markOf(key);
    if (replaces) this.screen.litter.push(replaces);
    this.#mark(key, { generation, id, hash, writtenAt: item?.kind === "notice" ? Date.now() : undefined });
  }

  #notLanded(key: string): void {
    this.#mark(key, { ...this.#markOf(key), postingAt: undefined });
  }

  #renew(key: string, stillUp: boolean): void {
    const { generation, id } = this.#markOf(key);
    this.#mark(key, { generation: generation + 1, replaces: stillUp ? id : undefined });
  }

  #removed(message: string): void {
    this.screen.litter = this.screen.litter.filter((id) => id !== message);
    this.#unsaved = true;
  }

  async #giveUp({ card, closed, content, key, run }: Item, { message }: PlatformError): Promise<void> {
    const { session, parts } = this;
    const mark = this.#markOf(key);
    if (card || closed) this.log.error({ run: run?.id, problem: message }, "a message could not be delivered");
    if ("file" in content) await parts.notify(session, `unsent:${key}`, `⚠ A file could not be sent. ${message}`);
    if (closed) this.#mark(key, { ...mark, abandoned: true });
    else if (card) await parts.undelivered(session, card.id, message);
    else this.#mark(key, { ...mark, generation: mark.generation + 1 });
  }

  #markOf(key: string): Mark {
    return this.screen.marks[key] ?? { generation: 0 };
  }

  #mark(key: string, mark: Mark): void {
    this.screen.marks[key] = mark;
    this.#unsaved = true;
  }

  #postKey(key: string): string {
    return digest(`${this.session.id}:${key}:${this.#markOf(key).generation}`);
  }
}

function isAhead(stored: Screen, { key, post }: Item, ours: Mark): boolean {
  const theirs = stored.marks[key];
  return (
    stored.from > post ||
    stored.done.includes(post) ||
    (theirs?.id !== undefined && theirs.generation >= ours.generation)
  );
}
