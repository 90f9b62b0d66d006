import { z } from "zod";
import type { Attachment } from "../../channels/adapter.ts";
import type { Api } from "./api.ts";
import { entities } from "./text.ts";

export const TRANSFER_MS = 120_000;
/** Starts the `source` of a canvas, which is turned into text when it is downloaded. */
export const CANVAS = "canvas ";

const text = z.string().nullish().catch(undefined);
export const SlackFile = z.object({
  id: z.string(),
  name: text,
  title: text,
  mimetype: text,
  size: z.number().nullish(),
  mode: text,
  subtype: text,
  url_private: text,
  url_private_download: text,
  list_csv_download_url: text,
  /** Of an email. */
  plain_text: text,
  /** Of a clip. */
  transcription: z
    .object({ preview: z.object({ content: text, has_more: z.boolean().nullish() }) })
    .nullish()
    .catch(undefined),
});
export type SlackFile = z.infer<typeof SlackFile>;

const FileInfo = z.object({ file: SlackFile });

export const fileInfo = async (api: Api, file: string): Promise<SlackFile> =>
  (await api.read("files.info", { file }, FileInfo)).file;

const MISSING = new Map<unknown, string>([
  ["tombstone", "[A file that has been deleted]"],
  ["hidden_by_limit", "[A file that the workspace's Slack plan hides]"],
]);

/** In a channel that is shared with another organisation, Slack sends only a file's id. */
export const isStub = (file: SlackFile): boolean =>
  !file.url_private && !file.url_private_download && !MISSING.has(file.mode);

const isCanvas = ({ mode, mimetype }: SlackFile) =>
  mimetype === "application/vnd.slack-docs" || ["quip", "canvas", "docs"].includes(mode ?? "");

/** A stub has no address, so its `source` is its id. */
export function attachmentOf(file: SlackFile): Attachment[] {
  if (MISSING.has(file.mode)) return [];
  const name = file.name || file.title || file.id;
  const bytes = file.size ?? 0;
  const page = file.url_private || file.url_private_download;
  if (page && isCanvas(file)) return [{ name: `${name}.md`, mediaType: "text/markdown", bytes, source: CANVAS + page }];
  if (file.list_csv_download_url)
    return [{ name: `${file.title || name}.csv`, mediaType: "text/csv", bytes, source: file.list_csv_download_url }];
  const type = file.mimetype || "application/octet-stream";
  // Slack gives some voice clips the video type of their container.
  const mediaType = file.subtype === "slack_audio" ? type.replace(/^video\//, "audio/") : type;
  // For a PDF, url_private redirects to a host that must not be sent the token.
  return [{ name, mediaType, bytes, source: file.url_private_download || page || file.id }];
}

/** What Slack shows in a file's place, as markup: an email's words, a clip's transcript, or that the file is gone. */
export function captionOf({ mode, title, plain_text, transcription }: SlackFile): string {
  if (mode === "email" && plain_text) return entities(`[Email: ${title ?? "no subject"}]\n${plain_text}`);
  const { content, has_more } = transcription?.preview ?? {};
  if (content) return entities(`[Slack's transcript of the clip: ${content}${has_more ? "…" : ""}]`);
  return MISSING.get(mode) ?? "";
}
