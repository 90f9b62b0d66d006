import { createHash } from "node:crypto";
import { megabytes } from "../../../base/units.ts";
import { officeText } from "./office.ts";
import { pdfText } from "./pdf.ts";

/** The index of a PDF or a zip archive is at its end, so these formats are loaded whole. */
const DOCUMENT_BYTES = 32 * 2 ** 20;

/** The last document's text, since paging and search ask for the same one again. */
let last: { hash: string; text: string } | undefined;

/** The text of a PDF, Word or Excel file. */
export async function documentText(
  format: "pdf" | "office",
  chunks: AsyncIterable<Buffer>,
  unpackedBytes: number,
  signal: AbortSignal,
): Promise<string> {
  const gathered: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > DOCUMENT_BYTES) throw new Error(`It is over the limit of ${megabytes(DOCUMENT_BYTES)} for a document.`);
    gathered.push(chunk);
  }
  const bytes = Buffer.concat(gathered);
  const hash = createHash("sha256").update(bytes).digest("hex");
  if (last?.hash === hash) return last.text;
  const text = await (format === "pdf" ? pdfText(bytes, signal) : officeText(bytes, unpackedBytes, signal));
  last = { hash, text };
  return text;
}
