import { messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { copyForModels } from "../../media/photo.ts";
import type { Session } from "../../sessions/session.ts";
import { attachmentFolder, type FileRef } from "../../workspace/files.ts";
import { readAhead } from "../../workspace/format.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Attachment } from "../adapter.ts";
import type { PacedAdapter } from "../outbound/paced-adapter.ts";

const CONVERT_MS = 30_000;

/** Of a photo that a model would refuse, a copy to show in its place. */
async function convertedCopy(workspace: Workspace, session: string, file: FileRef): Promise<FileRef | undefined> {
  const { path, name, bytes, mediaType } = file;
  if (!mediaType.startsWith("image/")) return undefined;
  const chunks = workspace.read(path);
  const start = await readAhead(chunks, 32).finally(() => chunks.return(undefined));
  const copy = await copyForModels(workspace, { path, bytes, start }, AbortSignal.timeout(CONVERT_MS));
  if (!copy) return undefined;
  const options = { mediaType: "image/jpeg", maxBytes: copy.length };
  return workspace.save(attachmentFolder(session), `${name.replace(/\.\w+$/, "")}-copy.jpg`, copy, options);
}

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
        const workspace = this.workspaceOf(channel, id);
        const saved = await workspace.save(attachmentFolder(id), name, content, { mediaType, maxBytes });
        // Without a copy, the model and the thread are told why the photo is not shown.
        const copy = await convertedCopy(workspace, id, saved).catch(() => undefined);
        files.push(...(copy ? [{ ...saved, mediaType: "application/octet-stream" }, copy] : [saved]));
      } catch (error) {
        problems.push(`The attachment ${oneLine(name, 100)} could not be read. ${messageOf(error)}`);
      }
    }
    return { files, problems };
  }
}
