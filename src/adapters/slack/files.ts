import { z } from "zod";
import { oneLine } from "../../base/text.ts";
import { type Attachment, bareId, type Place, PlatformError, type Upload } from "../../channels/adapter.ts";
import { type Api, addScope, platformError, postTo, statusError } from "./api.ts";
import type { SlackSettings } from "./settings.ts";
import { defuse } from "./text.ts";

const TRANSFER_MS = 120_000;
const FILE_ORIGINS = ["https://files.slack.com", "https://files.slack-gov.com"];

const text = z.string().nullish();
export const SlackFile = z.object({
  id: z.string(),
  name: text,
  mimetype: text,
  size: z.number().nullish(),
  mode: text,
  url_private: text,
});
const FileInfo = z.object({ file: SlackFile });
const Slot = z.object({ file_id: z.string(), upload_url: z.string() });

/** In a shared channel Slack sends only a file's id, which then stands in for its address. */
export function attachmentOf(file: z.infer<typeof SlackFile>): Attachment[] {
  if (file.mode === "tombstone" || file.mode === "hidden_by_limit") return [];
  const mediaType = file.mimetype || "application/octet-stream";
  return [{ name: file.name || file.id, mediaType, bytes: file.size ?? 0, source: file.url_private || file.id }];
}

const noAccess = () =>
  new PlatformError("refused", `Slack would not let the bot read the file. ${addScope("the scope files:read")}`);

async function* chunksOf(body: AsyncIterable<Uint8Array> | Uint8Array[]): AsyncIterable<Uint8Array> {
  try {
    yield* body;
  } catch (error) {
    throw platformError("a download", error);
  }
}

async function fetchFile(file: Attachment, { botToken, apiUrl }: SlackSettings): Promise<AsyncIterable<Uint8Array>> {
  const origin = URL.canParse(file.source) ? new URL(file.source).origin : "";
  if (![...FILE_ORIGINS, new URL(apiUrl).origin].includes(origin))
    throw new PlatformError("refused", "The file is not stored in Slack. Upload the file itself instead of a link.");
  // On a redirect to another origin, fetch leaves the token behind.
  const headers = { authorization: `Bearer ${botToken}` };
  const response = await fetch(file.source, { headers, signal: AbortSignal.timeout(TRANSFER_MS) });
  const html = response.headers.get("content-type")?.includes("text/html");
  if (response.ok && !html) return chunksOf(response.body ?? []);

  // Without access, Slack serves its sign-in page as a success. Only the size tells it from a real HTML file.
  if (response.ok && file.mediaType.includes("html")) {
    const page = new Uint8Array(await response.arrayBuffer());
    if (page.length === file.bytes) return chunksOf([page]);
    throw noAccess();
  }
  await response.body?.cancel();
  if (response.ok || response.status === 401 || response.status === 403) throw noAccess();
  if (response.status === 404) throw new PlatformError("gone", "The file has been deleted.");
  throw statusError("a download", response.status, response.headers.get("retry-after"));
}

export async function download(
  api: Api,
  settings: SlackSettings,
  file: Attachment,
): Promise<AsyncIterable<Uint8Array>> {
  try {
    if (URL.canParse(file.source)) return await fetchFile(file, settings);
    const [full] = attachmentOf((await api.ask("files.info", { file: file.source }, FileInfo)).file);
    if (!full) throw new PlatformError("gone", "The file has been deleted.");
    return await fetchFile(full, settings);
  } catch (error) {
    throw platformError("a download", error);
  }
}

/** Hands Slack the bytes, which nobody sees yet. Resolves with the file's id. */
export async function stage(api: Api, { name, content }: Upload): Promise<string> {
  if (content.length === 0) throw new PlatformError("refused", "The file is empty, and Slack takes no empty file.");
  const filename = defuse(oneLine(name, 200)) || "file";
  const slot = await api.ask("files.getUploadURLExternal", { filename, length: content.length }, Slot);
  await postTo("an upload", slot.upload_url, content, TRANSFER_MS);
  return slot.file_id;
}

export const share = (api: Api, { channel, thread }: Place, id: string): Promise<void> =>
  api.tell("files.completeUploadExternal", { files: [{ id }], channel_id: bareId(channel), thread_ts: thread });
