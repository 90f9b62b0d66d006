import { createHash } from "node:crypto";
import { messageOf } from "../../../base/errors.ts";
import { isolated } from "../isolated.ts";

/** A PDF's index is at its end, so it is the one format that is loaded whole. */
export const PDF_BYTES = 32 * 2 ** 20;

async function extract(bytes: Uint8Array, load: NodeJS.Require): Promise<string> {
  const { extractText, getDocumentProxy }: typeof import("unpdf") = load("unpdf");
  const { text } = await extractText(await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 }));
  if (!text.some((page) => page.trim())) return "[This PDF holds no text. It may be a scan.]";
  return text.map((page, index) => `[Page ${index + 1}]\n${page}\n`).join("");
}

/** Paging asks for the same document again and again. */
let last: { hash: string; text: string } | undefined;

export async function pdfText(bytes: Uint8Array, signal: AbortSignal): Promise<string> {
  const hash = createHash("sha256").update(bytes).digest("hex");
  if (last?.hash === hash) return last.text;
  const text = await isolated(extract, bytes, signal).catch((error) => {
    throw signal.aborted ? error : new Error(`The PDF cannot be read: ${messageOf(error)}`);
  });
  last = { hash, text };
  return text;
}
