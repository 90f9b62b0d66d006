import { messageOf, SetupError } from "../../base/errors.ts";
import { bareId } from "../../base/place.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { asStoreFault } from "../../sessions/store-fault.ts";
import type { FileRef } from "../../workspace/files.ts";
import { ConnectionLost } from "../../workspace/workspace.ts";
import { PlatformError, type Upload } from "../adapter.ts";
import type { CompleteAdapter } from "../complete-adapter.ts";
import { FOLLOW_UPS } from "../inbound/input-ids.ts";
import { hashOf, type ScreenOp } from "./diff.ts";
import type { Slot } from "./pacer.ts";
import { isCopy } from "./screen.ts";
import type { ScreenRecord } from "./screen-record.ts";
import type { WantedMessage } from "./views/wanted-message.ts";

export type ReadFile = (session: Session, file: FileRef) => Promise<Uint8Array>;

const writtenAt = (wanted: WantedMessage | undefined) => (wanted?.kind === "notice" ? Date.now() : undefined);

/** Makes the platform call for an op, and notes the result in the session's screen record. */
export class MessageWriter {
  constructor(
    private readonly session: Session,
    private readonly record: ScreenRecord,
    private readonly adapter: CompleteAdapter,
    private readonly sessions: Pick<Sessions, "setOwner">,
    private readonly readFile: ReadFile,
  ) {}

  async write(op: ScreenOp, slot: Slot): Promise<void> {
    const { adapter, record } = this;
    const { key } = op;
    const target = record.targetOf(op.operation, key);
    switch (op.operation) {
      case "history": {
        const id = await slot.use(() => adapter.find(target, record.postKey(key), record.postedAs(key).postingAt ?? 0));
        return id === undefined ? record.amend(key, { postingAt: undefined }) : this.#landed(key, id, op.wanted);
      }
      case "remove":
        await slot.use(() => adapter.remove(target, key));
        return record.removed(key);
      case "edit":
        return this.#edit(op.wanted, slot);
      default:
        return this.#post(op.wanted, slot);
    }
  }

  async #post(wanted: WantedMessage, slot: Slot): Promise<void> {
    const { adapter, record } = this;
    const { content, key } = wanted;
    if (record.postedAs(key).id !== undefined) record.repost(key, true);
    if (await record.adoptIfAhead(wanted)) return;
    const target = record.targetOf("post", key);
    if ("view" in content) {
      record.amend(key, { postingAt: Date.now(), inChannel: (record.usesChannel && !isCopy(key)) || undefined });
      await record.save();
      const id = await slot.use(() => adapter.post(target, content.view, record.postKey(key)));
      await this.#landed(key, id, wanted, hashOf(wanted));
    } else {
      const upload = await this.#uploadOf(content);
      const place = { ...target, thread: target.thread ?? bareId(target.channel) };
      await slot.use(() => adapter.upload(place, upload, record.postKey(key)));
      record.landed(key, { id: "" });
    }
  }

  async #uploadOf(content: Exclude<WantedMessage["content"], { view: unknown }>): Promise<Upload> {
    const refuse = (problem: unknown): never => {
      // A remote workspace that is out of reach may be back in a moment.
      const isAway = problem instanceof ConnectionLost || problem instanceof SetupError;
      throw new PlatformError(isAway ? "passing" : "refused", messageOf(problem));
    };
    const upload =
      "file" in content
        ? { name: content.file.name, content: await this.readFile(this.session, content.file).catch(refuse) }
        : { name: content.attachment.name, content: Buffer.from(content.attachment.text) };
    const fits = upload.content.length <= this.adapter.limits.uploadBytes;
    return fits ? upload : refuse("It is larger than the platform takes.");
  }

  async #edit(wanted: WantedMessage, slot: Slot): Promise<void> {
    const { adapter, record } = this;
    const { content, key, kind } = wanted;
    const posted = record.postedAs(key);
    const { id } = posted;
    if (id === undefined || !("view" in content)) return;
    // If the edit fails, nobody knows what the message shows.
    posted.hash = undefined;
    await slot.use(() => adapter.edit(record.targetOf("edit", key), id, content.view));
    posted.hash = hashOf(wanted);
    // A redraw is not worth a write to the store.
    if (kind !== "draft") record.amend(key, { writtenAt: writtenAt(wanted) });
  }

  /** The owner is stored first, for 🛑 and for replies. If that fails, the post is looked up and comes here again. */
  async #landed(key: string, id: string, wanted?: WantedMessage, hash?: string): Promise<void> {
    const { session, record, sessions } = this;
    const job = wanted?.run?.input ?? (wanted?.kind === "notice" && session.state.followUps.length ? FOLLOW_UPS : "");
    // A copy belongs to no run, since those who see it have no say in the card's thread. Only its deletion is acted on.
    if (job || wanted?.card || record.postedAs(key).inChannel) {
      const owner = { session: session.id, job, answer: (wanted?.part && !wanted.card) || undefined };
      await sessions.setOwner(record.targetOf("edit", key).channel, id, owner).catch(asStoreFault);
    }
    record.landed(key, { id, hash, writtenAt: writtenAt(wanted) });
  }
}
