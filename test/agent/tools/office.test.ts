import { expect, test } from "vitest";
import { docx, inWord, paragraph, table, textCell, xlsx, zip } from "./office-files.ts";
import { PNG, SECRET, toolHarness } from "./support.ts";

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
