import { imageTypeOf } from "../workspace/format.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { AS_JPEG, FfmpegFailed, fitting, hasFfmpeg, inputAs, withFfmpeg } from "./ffmpeg.ts";

/** 5 MB once in base64, and the longest side. They are the lowest limits among the providers. */
export const IMAGE_BYTES = 3_750_000;
const LONGEST_SIDE = 8000;
/** The largest photo that is converted. */
const PHOTO_BYTES = 100 * 2 ** 20;

/** "mov" holds AVIF and HEIC. */
const FORMATS = ["jpeg_pipe", "png_pipe", "webp_pipe", "bmp_pipe", "tiff_pipe", "gif", "mov"];
const COPY_PIXELS = 2000;
/** JPEG has no transparency. On grey, both dark and light lines stay visible. */
const ON_GREY = "format=rgba,split[back][front];[back]lutrgb=160:160:160:255[grey];[grey][front]overlay=format=rgb";

/** A long screenshot is small as a file, and still too large as a picture. */
const isOversizedPng = (start: Buffer): boolean =>
  imageTypeOf(start) === "image/png" &&
  start.length >= 24 &&
  Math.max(start.readUInt32BE(16), start.readUInt32BE(20)) > LONGEST_SIDE;

/** Whether a model would refuse the image that begins so. */
export const needsConverting = (start: Buffer, bytes: number): boolean =>
  !imageTypeOf(start) || bytes > IMAGE_BYTES || isOversizedPng(start);

/** A JPEG copy that every model takes. */
export const convertPhoto = (content: AsyncIterable<Uint8Array> | Uint8Array[], signal: AbortSignal): Promise<Buffer> =>
  withFfmpeg(signal, async (job) => {
    await job.put("photo", content);
    const filter = `${fitting(COPY_PIXELS, COPY_PIXELS)},${ON_GREY}`;
    await job.run("ffmpeg", [...inputAs(FORMATS, "photo"), "-vf", filter, ...AS_JPEG, "copy.jpg"]);
    return job.get("copy.jpg");
  });

/** Such a copy of a file that a model would refuse, if ffmpeg can make one. `start` is the file's first bytes. */
export async function copyForModels(
  workspace: Workspace,
  { path, bytes, start }: { path: string; bytes: number; start: Buffer },
  signal: AbortSignal,
): Promise<Buffer | undefined> {
  if (!needsConverting(start, bytes) || bytes > PHOTO_BYTES || !hasFfmpeg()) return undefined;
  return convertPhoto(workspace.read(path, signal), signal).catch((error) => {
    if (error instanceof FfmpegFailed) return undefined;
    throw error;
  });
}
