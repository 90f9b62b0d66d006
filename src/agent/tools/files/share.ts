import { posix } from "node:path";
import { z } from "zod";
import { messageOf } from "../../../base/errors.ts";
import type { Redactor } from "../../../base/redact.ts";
import { plural } from "../../../base/text.ts";
import type { FileRef } from "../../messages.ts";
import { outputFolder } from "../output.ts";
import { defineTool, type ToolContext } from "../tool.ts";
import { megabytes } from "../workspace.ts";
import { Path, readEffect, readFingerprint } from "./access.ts";
import { formatOf, imageTypeOf, isText } from "./encoding.ts";
import { chunksOf, NotText, readText, sampleOf } from "./text.ts";

/** 5 MB once in base64, which is the lowest limit among the providers. */
export const IMAGE_BYTES = 3.75 * 2 ** 20;

const Input = z.object({ path: Path });

/** History refers to a copy, so that what was seen or sent stays the same when the file changes. */
async function snapshot(
  path: string,
  maxBytes: number,
  typeOf: (sample: Buffer) => string,
  { workspace, session, signal }: ToolContext,
): Promise<FileRef> {
  const file = await workspace.open(path);
  try {
    const { size } = await file.stat();
    if (size === 0) throw new Error(`${path} is empty.`);
    if (size > maxBytes) throw new Error(`${path} is ${megabytes(size)}, over the limit of ${megabytes(maxBytes)}.`);
    const [name, mediaType] = [posix.basename(path), typeOf(await sampleOf(file))];
    return {
      ...(await workspace.save(outputFolder(session), name, chunksOf(file, signal), { mediaType, maxBytes })),
      name,
    };
  } finally {
    await file.close();
  }
}

export const viewImageTool = defineTool({
  name: "view_image",
  description: "Look at a PNG, JPEG, GIF or WebP file.",
  input: Input,
  effect: readEffect,
  fingerprint: readFingerprint,
  async run({ path }, context) {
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
  const other = { gzip: "application/gzip", pdf: "application/pdf", binary: "application/octet-stream" };
  return imageTypeOf(sample) ?? (isText(format) ? "text/plain" : other[format]);
}

async function holdsSecret(path: string, redactor: Redactor, { workspace, signal }: ToolContext): Promise<boolean> {
  const stream = redactor.stream();
  let unconfirmed = "";
  try {
    for await (const piece of readText(workspace, path, signal)) {
      unconfirmed += piece;
      const safe = stream.push(piece);
      if (!unconfirmed.startsWith(safe)) return true;
      unconfirmed = unconfirmed.slice(safe.length);
    }
  } catch (error) {
    if (!(error instanceof NotText)) throw error;
  }
  return stream.flush() !== unconfirmed;
}

export const sendFileTool = (uploadBytes: number, redactor?: Redactor) =>
  defineTool({
    name: "send_file",
    description: "Post a workspace file in this thread.",
    input: Input,
    effect: readEffect,
    fingerprint: readFingerprint,
    async run({ path }, context) {
      const send = await snapshot(path, uploadBytes, mediaTypeOf, context);
      try {
        if (redactor && (await holdsSecret(send.path, redactor, context))) throw new Error("It holds a secret.");
      } catch (error) {
        await context.workspace.remove(send.path);
        throw new Error(`${path} was not sent. ${messageOf(error)}`);
      }
      return { output: `${send.name} (${plural(send.bytes, "byte")}) will be posted in the thread.`, send };
    },
  });
