import { messageOf } from "../../base/errors.ts";
import { bareId } from "../../base/place.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { asStoreFault } from "../../sessions/store-fault.ts";
import type { FileRef } from "../../workspace/files.ts";
import { PlatformError, type Upload } from "../adapter.ts";
import type { CompleteAdapter } from "../complete-adapter.ts";
import { hashOf, type ScreenOp } from "./diff.ts";
import type { ScreenRecord } from "./screen-record.ts";
import type { WantedMessage } from "./views/wanted-message.ts";

export interface MessageWriterDeps {
  sessions: Sessions;
  readFile(channel: string, file: FileRef): Promise<Uint8Array>;
}

type Paced = <T>(call: () => Promise<T>) => Promise<T>;

const writtenAt = (item: WantedMessage | undefined) => (item?.kind === "notice" ? Date.now() : undefined);

/** Carries out one session's strokes, and notes what came of each in its screen record. */
export class MessageWriter {
  constructor(
    private readonly session: Session,
    private readonly record: ScreenRecord,
    private readonly adapter: CompleteAdapter,
    private readonly parts: MessageWriterDeps,
  ) {}

  async paint(op: ScreenOp, paced: Paced): Promise<void> {
    const { adapter, record } = this;
    const { key } = op;
    const target = record.targetOf(op.operation, key);
    switch (op.operation) {
      case "history": {
        const id = await paced(() => adapter.find(target, record.postKey(key), record.markOf(key).postingAt ?? 0));
        return id === undefined ? record.notLanded(key) : this.#landed(key, id, op.item);
      }
      case "remove":
        await paced(() => adapter.remove(target, key));
        return record.removed(key);
      case "edit":
        return this.#edit(op.item, paced);
      default:
        return this.#post(op.item, paced);
    }
  }

  async #post(item: WantedMessage, paced: Paced): Promise<void> {
    const { adapter, record } = this;
    const { content, key } = item;
    if (record.markOf(key).id !== undefined) record.renew(key, true);
    if (await record.catchUp(item)) return;
    const target = record.targetOf("post", key);
    if ("view" in content) {
      record.posting(key);
      await record.save();
      const id = await paced(() => adapter.post(target, content.view, record.postKey(key)));
      await this.#landed(key, id, item, hashOf(item));
    } else {
      const upload = await this.#uploadOf(content);
      const place = { ...target, thread: target.thread ?? bareId(target.channel) };
      await paced(() => adapter.upload(place, upload, record.postKey(key)));
      record.landed(key, { id: "" });
    }
  }

  async #uploadOf(content: Exclude<WantedMessage["content"], { view: unknown }>): Promise<Upload> {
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

  async #edit(item: WantedMessage, paced: Paced): Promise<void> {
    const { adapter, record } = this;
    const { content, key, kind } = item;
    const mark = record.markOf(key);
    const { id } = mark;
    if (id === undefined || !("view" in content)) return;
    mark.hash = undefined;
    await paced(() => adapter.edit(record.targetOf("edit", key), id, content.view));
    mark.hash = hashOf(item);
    // A frame is not worth a write.
    if (kind !== "draft") record.mark(key, { ...mark, writtenAt: writtenAt(item) });
  }

  /**
   * The message is noted first, for 🛑 and for replies to it in a channel: after a store fault in between, it is looked
   * for and noted again.
   */
  async #landed(key: string, id: string, item?: WantedMessage, hash?: string): Promise<void> {
    const { session, record, parts } = this;
    if (item?.run || record.markOf(key).inChannel) {
      const owner = { session: session.id, job: item?.run?.input ?? "" };
      await parts.sessions.setOwner(session.place.channel, id, owner).catch(asStoreFault);
    }
    record.landed(key, { id, hash, writtenAt: writtenAt(item) });
  }
}
