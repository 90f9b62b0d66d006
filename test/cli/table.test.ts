import { PassThrough } from "node:stream";
import { expect, it } from "vitest";
import { MarkdownPrinter } from "../../src/adapters/terminal/markdown-printer.ts";
import { printRows } from "../../src/cli/table.ts";

it("aligns a table's columns by their width on screen", async () => {
  const out = new PassThrough();
  const names = ["東京", "e\u0301te\u0301", "✅", "plain"];
  await printRows(
    names.map((name) => ({ name, at: "x" })),
    "table",
    out,
  );
  expect(String(out.read())).toBe("NAME   AT\n東京   x\ne\u0301te\u0301    x\n✅     x\nplain  x\n");
});

it("wraps prose by its width on screen", () => {
  let shown = "";
  const printer = new MarkdownPrinter((text) => {
    shown += text;
  }, 10);
  printer.push("東京 大阪 京都");
  printer.end();
  expect(shown).toBe("東京 大阪\n京都\n");
});
