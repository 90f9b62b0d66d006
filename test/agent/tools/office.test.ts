import { strToU8, zipSync } from "fflate";
import { expect, test } from "vitest";
import { PNG, SECRET, toolHarness } from "./support.ts";

const OFFICE = "http://schemas.openxmlformats.org";
const RELATION = `${OFFICE}/officeDocument/2006/relationships`;
const zip = (parts) =>
  Buffer.from(zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)]))));

const paragraph = (text) => `<w:p><w:r><w:t>${text}</w:t></w:r></w:p>`;
const table = (...rows) =>
  `<w:tbl>${rows.map((row) => `<w:tr>${row.map((cell) => `<w:tc>${paragraph(cell)}</w:tc>`).join("")}</w:tr>`).join("")}</w:tbl>`;
const inWord = (tag, xml) => `<w:${tag} xmlns:w="${OFFICE}/wordprocessingml/2006/main">${xml}</w:${tag}>`;
const docx = (body, parts = {}) =>
  zip({ "word/document.xml": inWord("document", `<w:body>${body}</w:body>`), ...parts });

const textCell = (place, text) => `<c r="${place}" t="inlineStr"><is><t>${text}</t></is></c>`;
function xlsx(sheets) {
  const names = Object.keys(sheets);
  const each = (xml) => names.map((name, index) => xml(name, index + 1)).join("");
  const inExcel = (tag, xml) =>
    `<${tag} xmlns="${OFFICE}/spreadsheetml/2006/main" xmlns:r="${RELATION}">${xml}</${tag}>`;
  const relation = (id, type, target) => `<Relationship Id="${id}" Type="${RELATION}/${type}" Target="${target}"/>`;
  const relations =
    each((name, id) => relation(`r${id}`, "worksheet", `${name}.xml`)) + relation("s", "styles", "styles.xml");
  return zip({
    "xl/workbook.xml": inExcel(
      "workbook",
      `<sheets>${each((name, id) => `<sheet name="${name}" sheetId="${id}" r:id="r${id}"/>`)}</sheets>`,
    ),
    "xl/_rels/workbook.xml.rels": `<Relationships xmlns="${OFFICE}/package/2006/relationships">${relations}</Relationships>`,
    "xl/styles.xml": inExcel("styleSheet", '<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>'),
    ...Object.fromEntries(
      names.map((name) => [`xl/${name}.xml`, inExcel("worksheet", `<sheetData>${sheets[name]}</sheetData>`)]),
    ),
  });
}

test("a Word file gives its paragraphs, tables and footnotes", async () => {
  const notes = inWord("footnotes", `<w:footnote w:id="1">${paragraph("Since May")}</w:footnote>`);
  const body = paragraph("Café &amp; co") + table(["Host", "State"], ["db-3", "full"]);
  const { output, call } = toolHarness({ "report.docx": docx(body, { "word/footnotes.xml": notes }) });
  expect(await output("read_file", { path: "report.docx" })).toBe(
    "Café & co\nHost\tState\ndb-3\tfull\n[Note] Since May\n",
  );
  expect(await output("grep", { pattern: "db-3" })).toBe("report.docx:3:db-3\tfull");
  await expect(call("write_file", { path: "report.docx", content: "Café" })).rejects.toThrow("would destroy it");
});

test("an Excel file gives every sheet, with its dates, gaps and the results of formulas", async () => {
  const bills = `<row r="1">${textCell("A1", "invoice")}<c r="C1" s="1"><v>46023</v></c><c r="D1"><f>1+1.5</f><v>2.5</v></c></row>`;
  const { output } = toolHarness({
    "a.xlsx": xlsx({ Bills: bills, Notes: `<row r="2">${textCell("A2", "two\nlines")}</row>` }),
  });
  expect(await output("read_file", { path: "a.xlsx" })).toBe(
    "[Sheet Bills]\ninvoice\t\t2026-01-01\t2.5\n[Sheet Notes]\n\ntwo lines\n",
  );
});

test("a document is unpacked only up to the limit, also where it hides its size", async () => {
  const bomb = docx(paragraph("x".repeat(2 ** 23)));
  const lying = Buffer.from(bomb);
  lying.writeUInt32LE(1000, 22);
  lying.writeUInt32LE(1000, lying.lastIndexOf("PK\x01\x02") + 24);
  const { call } = toolHarness({ bomb, lying });
  expect((await call("read_file", { path: "bomb" })).output).toContain("more than the limit of 1 MB");
  expect(await call("read_file", { path: "lying" })).toMatchObject({ failed: true });
});

test("what cannot be read is named, and can still be sent", async () => {
  const { output, call } = toolHarness({
    "a.zip": zip({ "a.txt": "invoice" }),
    "b.png": PNG,
    "cut.docx": docx(paragraph("invoice")).subarray(0, 90),
    "talk.pptx": zip({ "[Content_Types].xml": "", "ppt/presentation.xml": "invoice" }),
  });
  expect(await output("grep", { pattern: "invoice" })).toBe(
    "No matches.\n[Skipped 4 files that cannot be read as text: a.zip, b.png, cut.docx, talk.pptx.]",
  );
  expect(await output("read_file", { path: "cut.docx" })).toContain("cut.docx cannot be read as a Word or Excel file");
  expect((await call("send_file", { path: "talk.pptx" })).send.name).toBe("talk.pptx");
});

test("a document that holds a secret is not sent", async () => {
  const { call } = toolHarness({ "a.docx": docx(paragraph(`key ${SECRET}`)) });
  await expect(call("send_file", { path: "a.docx" })).rejects.toThrow("holds a secret");
});
