import type { Logger } from "pino";
import type { FileRef } from "../../agent/messages.ts";
import { messageOf } from "../../base/errors.ts";
import { digest } from "../../base/ids.ts";
import type { Records } from "../../store/log.ts";
import { type Adapter, PlatformError, type Upload } from "../adapter.ts";
import { asStoreFault, type Session, type Sessions } from "../sessions.ts";
import type { Mark, Screen } from "./screen.ts";
import { hashOf, type Stroke } from "./strokes.ts";
import type { Item } from "./views/views.ts";

const EDITS_BEFORE_REPOSTING = 5;
const POSTS_BEFORE_UNDELIVERED = 8;
const REMOVALS_BEFORE_LEAVING = 3;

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

/** Carries out one session's strokes, and keeps its screen record true across a crash at any point. */
export class Brush {
  constructor(
    private readonly session: Session,
    readonly screen: Screen,
    private readonly adapter: Adapter,
    private readonly parts: BrushParts,
    private readonly log: Logger,
  ) {}

  save(): Promise<void> {
    return this.parts.screens.set(this.session.id, this.screen).catch(asStoreFault);
  }

  async paint(stroke: Stroke, paced: Paced): Promise<void> {
    const { adapter, session } = this;
    const { key, operation, item } = stroke;
    if (operation === "open") {
      await paced(async () => adapter.open?.(session.place, session.header.title));
      this.screen.opened = true;
      return;
    }
    const mark = this.#markOf(key);
    if (operation === "history") {
      const id = await paced(() => adapter.find(session.place, this.#postKey(key), mark.postingAt ?? 0));
      await this.#landed(mark, id, item, undefined);
    } else if (operation === "remove") {
      const id = mark.replaces ?? mark.id;
      if (id !== undefined) await paced(() => adapter.remove(session.place, id));
      await this.#removed(key);
    } else if (item && mark.id !== undefined) {
      await this.#edit(item, mark, mark.id, paced);
    } else if (item) {
      await this.#post(item, mark, paced);
    }
  }

  async #post(item: Item, mark: Mark, paced: Paced): Promise<void> {
    const { adapter, session } = this;
    const { content, key } = item;
    // A gateway that stood in while this one was frozen may have posted it already.
    const stored = await this.parts.screens.get(session.id).catch(asStoreFault);
    if (stored && isAhead(stored, item, mark)) {
      Object.assign(this.screen, stored);
      return;
    }
    mark.postingAt = Date.now();
    await this.save();
    if ("view" in content) {
      const id = await paced(() => adapter.post(session.place, content.view, this.#postKey(key)));
      await this.#landed(mark, id, item, hashOf(item));
    } else {
      const upload = await this.#uploadOf(content);
      await paced(() => adapter.upload(session.place, upload, this.#postKey(key)));
      await this.#landed(mark, "", undefined, hashOf(item));
    }
  }

  async #uploadOf(content: Exclude<Item["content"], { view: unknown }>): Promise<Upload> {
    const refuse = (problem: string) => new PlatformError("refused", problem);
    const upload =
      "file" in content
        ? {
            name: content.file.name,
            content: await this.parts.readFile(this.session.place.channel, content.file).catch((error) => {
              throw refuse(messageOf(error));
            }),
          }
        : { name: content.attachment.name, content: Buffer.from(content.attachment.text) };
    if (upload.content.length > this.adapter.limits.uploadBytes) throw refuse("It is larger than the platform takes.");
    return upload;
  }

  async #landed(mark: Mark, id: string | undefined, item: Item | undefined, hash: string | undefined): Promise<void> {
    const { session, parts } = this;
    Object.assign(mark, { id, hash, postingAt: undefined });
    if (id && item?.run) {
      await parts.sessions.messages
        .set(`${session.place.channel}:${id}`, { session: session.id, job: item.run.input })
        .catch(asStoreFault);
    }
    await this.save();
  }

  async #edit(item: Item, mark: Mark, id: string, paced: Paced): Promise<void> {
    const { content } = item;
    mark.hash = undefined;
    if ("view" in content) await paced(() => this.adapter.edit(this.session.place, id, content.view));
    mark.hash = hashOf(item);
    // Frames are not worth a write: after a restart, a message whose hash is stale is just edited again.
    if (item.kind !== "draft" && !item.closed) await this.save();
  }

  async #removed(key: string): Promise<void> {
    const mark = this.#markOf(key);
    // A new generation, because a platform would answer the old key with the removed message.
    if (mark.replaces) mark.replaces = undefined;
    else this.screen.marks[key] = { generation: mark.generation + 1 };
    await this.save();
  }

  /** Decides what a failed stroke means. Unless something here changes the screen record, it is tried again. */
  async recover({ key, operation, item }: Stroke, error: PlatformError, failures: number): Promise<void> {
    const lasting = error.kind === "gone" || error.kind === "refused";
    if (operation === "open") {
      // The post that follows will fail in its turn, and say why.
      this.screen.opened = lasting;
      return;
    }
    const mark = this.#markOf(key);
    if (operation === "history") {
      if (lasting) await this.#landed(mark, undefined, item, undefined);
    } else if (operation === "remove") {
      if (lasting || failures >= REMOVALS_BEFORE_LEAVING) await this.#removed(key);
    } else if (operation === "edit") {
      const hopeless =
        error.kind === "passing" && failures >= EDITS_BEFORE_REPOSTING && item?.kind === "final" && item.postFrom === 0;
      if (!lasting && !hopeless) return;
      this.screen.marks[key] = {
        generation: mark.generation + 1,
        replaces: error.kind === "gone" ? undefined : mark.id,
      };
      await this.save();
    } else if (error.kind === "limited") {
      mark.postingAt = undefined;
    } else if (item && (lasting || (failures >= POSTS_BEFORE_UNDELIVERED && !isAnswer(item)))) {
      await this.#giveUp(item, mark, error, lasting);
    }
  }

  async #giveUp(item: Item, mark: Mark, error: PlatformError, lasting: boolean): Promise<void> {
    const { session, parts } = this;
    const { card, content, kind, key } = item;
    if (lasting) mark.postingAt = undefined;
    if (card) await parts.undelivered(session, card.id, error.message);
    else if (kind === "final") mark.abandoned = true;
    else if (mark.postingAt === undefined) mark.generation++;
    if ("file" in content) await parts.notify(session, `unsent:${key}`, `⚠ A file could not be sent. ${error.message}`);
    if (card || kind === "final")
      this.log.error({ run: item.run?.id, problem: error.message }, "a message could not be delivered");
    await this.save();
  }

  #markOf(key: string): Mark {
    this.screen.marks[key] ??= { generation: 0 };
    return this.screen.marks[key];
  }

  #postKey(key: string): string {
    return digest(`${this.session.id}:${key}:${this.#markOf(key).generation}`);
  }
}

/** Final text is tried for as long as the fault may pass. */
const isAnswer = ({ kind, content }: Item) => kind === "final" && "view" in content;

function isAhead(stored: Screen, { key, post }: Item, ours: Mark): boolean {
  const theirs = stored.marks[key];
  return (
    stored.from > post ||
    stored.done.includes(post) ||
    (theirs?.id !== undefined && theirs.generation >= ours.generation)
  );
}
