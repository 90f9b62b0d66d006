import { proxiedFetch } from "../../base/proxy.ts";
import { type Attachment, PlatformError } from "../../channels/adapter.ts";
import { type Api, addScope, platformError, statusError } from "./api.ts";
import { canvasText } from "./canvas.ts";
import { attachmentOf, CANVAS, fileInfo, TRANSFER_MS } from "./files.ts";
import type { SlackSettings } from "./settings.ts";

const FILE_ORIGINS = ["https://files.slack.com", "https://files.slack-gov.com"];
const CANVAS_MB = 5;

type Chunks = AsyncIterable<Uint8Array>;

const noAccess = () =>
  new PlatformError("refused", `Slack would not let the bot read the file. ${addScope("the scope files:read")}`);
const deleted = () => new PlatformError("gone", "The file has been deleted.");

async function* chunksOf(body: Chunks | Uint8Array[]): Chunks {
  try {
    yield* body;
  } catch (error) {
    throw platformError("a download", error);
  }
}

/** Undefined if the body has more than `most` bytes. */
async function bodyOf(response: Response, most: number): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > most) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

async function request(url: string, { botToken, apiUrl }: SlackSettings): Promise<Response> {
  const origin = URL.canParse(url) ? new URL(url).origin : "";
  if (![...FILE_ORIGINS, new URL(apiUrl).origin].includes(origin))
    throw new PlatformError("refused", "The file is not stored in Slack. Upload the file itself instead of a link.");
  // On a redirect to another origin, fetch leaves the token behind.
  const headers = { authorization: `Bearer ${botToken}` };
  const signal = AbortSignal.timeout(TRANSFER_MS);
  const response = await proxiedFetch(url, { headers, signal });
  if (response.ok) return response;
  await response.body?.cancel();
  if (response.status === 401 || response.status === 403) throw noAccess();
  if (response.status === 404) throw deleted();
  throw statusError("a download", response.status, response.headers.get("retry-after"));
}

async function fetchCanvas(url: string, settings: SlackSettings): Promise<Chunks> {
  const html = (await bodyOf(await request(url, settings), CANVAS_MB * 2 ** 20))?.toString();
  if (html === undefined)
    throw new PlatformError("refused", `The canvas is over the limit of ${CANVAS_MB} MB. Share a part of it.`);
  // A canvas is a fragment of HTML, and Slack's sign-in page is a whole document.
  if (/<html[\s>]/i.test(html) && !html.includes("quip-canvas-content")) throw noAccess();
  return chunksOf([Buffer.from(await canvasText(html, url))]);
}

async function fetchFile({ source, mediaType, bytes }: Attachment, settings: SlackSettings): Promise<Chunks> {
  if (source.startsWith(CANVAS)) return fetchCanvas(source.slice(CANVAS.length), settings);
  const response = await request(source, settings);
  // `values` locks the stream now. fetch empties an unlocked one when its Response is collected as garbage.
  if (!response.headers.get("content-type")?.includes("text/html")) return chunksOf(response.body?.values() ?? []);
  // Without access, Slack serves its sign-in page as a success. Only the size tells it from a real HTML file.
  const page = await bodyOf(response, mediaType.includes("html") ? bytes : 0);
  if (page?.length !== bytes) throw noAccess();
  return chunksOf([page]);
}

export async function download(api: Api, settings: SlackSettings, file: Attachment): Promise<Chunks> {
  try {
    const isId = /^\w+$/.test(file.source);
    const [full] = isId ? attachmentOf(await fileInfo(api, file.source)) : [file];
    if (!full) throw deleted();
    return await fetchFile(full, settings);
  } catch (error) {
    throw platformError("a download", error);
  }
}
