import { messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { Session } from "../../sessions/session.ts";
import { attachmentFolder, type FileRef } from "../../workspace/files.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Attachment } from "../adapter.ts";
import type { PacedAdapter } from "../outbound/paced-adapter.ts";

/** Saves the files of chat messages to the workspace. */
export class Attachments {
  constructor(
    private readonly pacedAdapterOf: (channel: string) => PacedAdapter,
    private readonly workspaceOf: (channel: string, session: string) => Workspace,
    private readonly maxMb: () => number,
  ) {}

  /** Each file that could not be saved gives a problem, in words for people. */
  async save({ id, place: { channel } }: Session, attachments: Attachment[]) {
    const maxBytes = this.maxMb() * 2 ** 20;
    const files: FileRef[] = [];
    const problems: string[] = [];
    for (const file of attachments) {
      const { name, bytes, mediaType } = file;
      try {
        if (bytes > maxBytes) throw new Error(`It is over the limit of ${this.maxMb()} MB (limits.attachmentMb).`);
        const content = await this.pacedAdapterOf(channel).adapter.download(file);
        files.push(
          await this.workspaceOf(channel, id).save(attachmentFolder(id), name, content, { mediaType, maxBytes }),
        );
      } catch (error) {
        problems.push(`The attachment ${oneLine(name, 100)} could not be read. ${messageOf(error)}`);
      }
    }
    return { files, problems };
  }
}
