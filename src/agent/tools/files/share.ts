import { posix } from "node:path";
import { z } from "zod";
import { messageOf } from "../../../base/errors.ts";
import { plural } from "../../../base/text.ts";
import { megabytes } from "../../../base/units.ts";
import { copyForModels, IMAGE_BYTES } from "../../../media/photo.ts";
import type { FileRef } from "../../../workspace/files.ts";
import { formatOf, imageTypeOf, isText } from "../../../workspace/format.ts";
import { saveOutput } from "../saved.ts";
import { defineTool, type ToolContext } from "../tool.ts";
import { Path, readEffect, readFingerprint } from "./access.ts";
import { holdsSecret } from "./secrets.ts";
import { NotText, sampleOf } from "./text.ts";

const Input = z.object({ path: Path });

/** History refers to a copy, so that what was seen or sent stays the same when the file changes. */
async function snapshot(
  path: string,
  maxBytes: number,
  typeOf: (sample: Buffer) => string,
  context: ToolContext,
): Promise<FileRef> {
  const { workspace, signal } = context;
  const [sample, { bytes }] = [await sampleOf(workspace, path), await workspace.resolve(path)];
  if (bytes === 0) throw new Error(`${path} is empty.`);
  if (bytes > maxBytes) throw new Error(`${path} is ${megabytes(bytes)}, over the limit of ${megabytes(maxBytes)}.`);
  const [name, mediaType] = [posix.basename(path), typeOf(sample)];
  return { ...(await saveOutput(context, name, workspace.read(path, signal), { mediaType, maxBytes })), name };
}

/** A copy that models take, of an image that they would refuse, if ffmpeg can make one. */
async function convertedCopy(path: string, context: ToolContext): Promise<FileRef | undefined> {
  const { workspace, signal } = context;
  const [sample, { bytes }] = [await sampleOf(workspace, path), await workspace.resolve(path)];
  const copy = await copyForModels(workspace, { path, bytes, start: sample }, signal);
  if (!copy) return undefined;
  return saveOutput(context, `${posix.parse(path).name}.jpg`, copy, { mediaType: "image/jpeg", maxBytes: copy.length });
}

export const viewImageTool = defineTool({
  name: "view_image",
  description: "Look at an image file.",
  needsVision: true,
  input: Input,
  effect: readEffect,
  fingerprint: readFingerprint,
  async run({ path }, context) {
    const copy = await convertedCopy(path, context);
    if (copy) return { output: `The image ${path} follows, as a smaller JPEG copy.`, image: copy };
    const typeOf = (sample: Buffer) => {
      const type = imageTypeOf(sample);
      if (type) return type;
      throw new Error(`${path} is not a PNG, JPEG, GIF or WebP image.`);
    };
    return { output: `The image ${path} follows.`, image: await snapshot(path, IMAGE_BYTES, typeOf, context) };
  },
});

function mediaTypeOf(sample: Buffer): string {
  const format = formatOf(sample);
  if (isText(format)) return imageTypeOf(sample) ?? "text/plain";
  return imageTypeOf(sample) ?? `application/${format === "gzip" || format === "pdf" ? format : "octet-stream"}`;
}

export const sendFileTool = (uploadBytes: number) =>
  defineTool({
    name: "send_file",
    description: "Post a workspace file in this thread.",
    unusable: uploadBytes === 0,
    input: Input,
    effect(input, context) {
      if (uploadBytes === 0) throw new Error("This chat takes no files. Give the file's path, or quote what matters.");
      return readEffect(input, context);
    },
    fingerprint: readFingerprint,
    async run({ path }, context) {
      const send = await snapshot(path, uploadBytes, mediaTypeOf, context);
      try {
        if (await holdsSecret(send.path, context)) throw new Error("It holds a secret.");
      } catch (error) {
        if (!(error instanceof NotText)) {
          await context.workspace.remove(send.path);
          throw new Error(`${path} was not sent. ${messageOf(error)}`);
        }
      }
      return { output: `${send.name} (${plural(send.bytes, "byte")}) will be posted in the thread.`, send };
    },
  });
