import { isolated } from "../isolated.ts";

/** The most XML that one document may hold, since it is parsed in memory. */
const XML_BYTES = 256 * 2 ** 20;

/** The fields that are used of the tree that mammoth reads a document into. */
interface Part {
  type: string;
  value?: string;
  href?: string;
  checked?: boolean;
  numbering?: unknown;
  children?: Part[];
  notes?: { _notes: Record<string, { body: Part[] }> };
  comments?: { body: Part[] }[];
}

async function extract({ bytes, limit }: { bytes: Uint8Array; limit: number }, load: NodeJS.Require): Promise<string> {
  const { unzipSync, zipSync }: typeof import("fflate") = load("fflate");
  const names = new Set<string>();
  let total = 0;
  unzipSync(bytes, {
    filter({ name, size, originalSize }) {
      if (!/\.(xml|rels)$/i.test(name)) return false;
      names.add(name);
      total += Math.max(size, originalSize);
      return false;
    },
  });
  const isWord = [...names].some((name) => /^word\/document\d*\.xml$/.test(name));
  if (!isWord && !names.has("xl/workbook.xml")) throw new Error("It is another kind of document.");
  if (total > limit) throw new Error(`It unpacks to more than the limit of ${limit / 2 ** 20} MB.`);
  // Fflate unpacks no more than an entry declares. The parsers get its copy, so a false size cannot reach them.
  const parts = unzipSync(bytes, {
    filter({ name }) {
      return names.has(name);
    },
  });
  const buffer = Buffer.from(zipSync(parts, { level: 0 }));

  if (!isWord) {
    const readSheets: typeof import("read-excel-file/node").default = load("read-excel-file/node");
    const lines: string[] = [];
    for (const { sheet, data } of await readSheets(buffer)) {
      lines.push(`[Sheet ${sheet}]`);
      for (const row of data) {
        const cells = row.map((cell) =>
          cell instanceof Date
            ? new Date(cell.getTime() + 500).toISOString().replace(/(T00:00:00)?\.\d+Z/, "")
            : String(cell ?? "").replace(/[\t\r\n]+/g, " "),
        );
        lines.push(cells.join("\t").trimEnd());
      }
    }
    return `${lines.join("\n")}\n`;
  }

  const mammoth: typeof import("mammoth") = load("mammoth");
  const word = {
    text(part: Part): string {
      const inner = part.children?.map(word.text) ?? [];
      if (part.type === "paragraph") return `${part.numbering ? "- " : ""}${inner.join("")}\n`;
      if (part.type === "tableRow") return `${inner.map((cell) => cell.trim().replace(/[\t\n]+/g, " ")).join("\t")}\n`;
      if (part.href) return `${inner.join("")} (${part.href})`;
      const signs: Record<string, string> = {
        tab: "\t",
        break: "\n",
        image: "[Image]",
        checkbox: part.checked ? "[x]" : "[ ]",
      };
      return part.value ?? signs[part.type] ?? inner.join("");
    },
  };
  let text = "";
  await mammoth.convertToHtml(
    { buffer },
    {
      transformDocument(document: Part) {
        const notes = Object.values(document.notes?._notes ?? {}).map(
          ({ body }) => `[Note] ${body.map(word.text).join("")}`,
        );
        const comments = document.comments?.map(({ body }) => `[Comment] ${body.map(word.text).join("")}`) ?? [];
        text = [word.text(document), ...notes, ...comments].join("");
        return { ...document, children: [] };
      },
    },
  );
  return text.trim() ? text : "[This document holds no text.]";
}

/** The text of a Word or Excel file, with a tab between cells. */
export const officeText = (bytes: Uint8Array, unpackedBytes: number, signal: AbortSignal): Promise<string> =>
  isolated(extract, { bytes, limit: Math.min(unpackedBytes, XML_BYTES) }, signal);
