import { messageOf } from "../../../base/errors.ts";
import { isolated } from "../isolated.ts";

async function extract(bytes: Uint8Array, load: NodeJS.Require): Promise<string> {
  const { extractText, getDocumentProxy }: typeof import("unpdf") = load("unpdf");
  const { text } = await extractText(await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 }));
  if (!text.some((page) => page.trim())) return "[This PDF holds no text. It may be a scan.]";
  return text.map((page, index) => `[Page ${index + 1}]\n${page}\n`).join("");
}

export const pdfText = (bytes: Uint8Array, signal: AbortSignal): Promise<string> =>
  isolated(extract, bytes, signal).catch((error) => {
    throw signal.aborted ? error : new Error(`The PDF cannot be read: ${messageOf(error)}`);
  });
