import { z } from "zod";
import { bareId, type Place } from "../../base/place.ts";
import { oneLine } from "../../base/text.ts";
import { PlatformError, type Upload } from "../../channels/adapter.ts";
import { type Api, postTo } from "./api.ts";
import { TRANSFER_MS } from "./files.ts";
import { threadTsOf } from "./messages.ts";
import { defuse } from "./text.ts";

const Slot = z.object({ file_id: z.string(), upload_url: z.string() });

/** Sends Slack the bytes. Nobody sees the file until `share`. Resolves with the file's id. */
export async function stage(api: Api, { name, content }: Upload): Promise<string> {
  if (content.length === 0) throw new PlatformError("refused", "The file is empty, and Slack takes no empty file.");
  const filename = defuse(oneLine(name, 200)) || "file";
  const slot = await api.read("files.getUploadURLExternal", { filename, length: content.length }, Slot);
  await postTo("an upload", slot.upload_url, content, TRANSFER_MS);
  return slot.file_id;
}

export const share = (api: Api, place: Place, id: string): Promise<void> =>
  api.send("files.completeUploadExternal", {
    files: [{ id }],
    channel_id: bareId(place.channel),
    thread_ts: threadTsOf(place),
  });
