import { strToU8, zipSync } from "fflate";

const OFFICE = "http://schemas.openxmlformats.org";
const RELATION = `${OFFICE}/officeDocument/2006/relationships`;
export const zip = (parts) =>
  Buffer.from(zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)]))));

export const paragraph = (text) => `<w:p><w:r><w:t>${text}</w:t></w:r></w:p>`;
export const table = (...rows) =>
  `<w:tbl>${rows.map((row) => `<w:tr>${row.map((cell) => `<w:tc>${paragraph(cell)}</w:tc>`).join("")}</w:tr>`).join("")}</w:tbl>`;
export const inWord = (tag, xml) => `<w:${tag} xmlns:w="${OFFICE}/wordprocessingml/2006/main">${xml}</w:${tag}>`;
export const docx = (body, parts = {}) =>
  zip({ "word/document.xml": inWord("document", `<w:body>${body}</w:body>`), ...parts });

export const textCell = (place, text) => `<c r="${place}" t="inlineStr"><is><t>${text}</t></is></c>`;
export function xlsx(sheets) {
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
