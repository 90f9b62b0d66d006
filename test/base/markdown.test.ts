import fc from "fast-check";
import { expect, test } from "vitest";
import { escapeMarkdown, fence, inlineCode } from "../../src/base/markdown.ts";
import { closeFences } from "../../src/channels/outbound/markdown/blocks.ts";

const hostile = fc
  .array(fc.constantFrom(..."a`````\\*_~|[]()<>@#- \n"), { minLength: 1 })
  .map((parts) => parts.join(""));
const visible = (text: string) => text.replaceAll("\u200b", "");
const always = (check: (text: string) => void) => fc.assert(fc.property(hostile, check), { seed: 3, numRuns: 500 });

test("ordinary text is only wrapped", () => {
  expect(inlineCode("rm -rf *")).toBe("`rm -rf *`");
  expect(fence("a\n  b", "diff")).toBe("```diff\na\n  b\n```");
  expect(fence("a\n", "x\n```")).toBe("```\na\n```");
  expect(escapeMarkdown("R&D && &amp; &#38;")).toBe("R&D && &\u200bamp; &\u200b#38;");
  expect(escapeMarkdown("write_file on db-3, 2 < 3.")).toBe("write_file on db-3, 2 < 3.");
});

test("nothing breaks out of a code block", () => {
  always((text) => {
    const [before, code, after, ...more] = fence(text).split("```");
    expect([before, after, more]).toEqual(["", "", []]);
    expect(visible(code).trim()).toBe(text.trim());
  });
});

test("nothing breaks out of inline code", () => {
  always((text) => {
    const [, marks, code] = /^(``?)(.+)\1$/.exec(inlineCode(text)) ?? [];
    expect(code).not.toContain(marks);
    expect(visible(code).trim()).toBe(text.replace(/\n+/g, " ").trim());
  });
});

test("escaped text holds no markup, and reads as it was written", () => {
  always((text) => {
    const escaped = escapeMarkdown(text);
    expect(escaped.replace(/\\./g, "!")).not.toMatch(/[`*~|[\]\\]|(?<!a)_|_(?!a)|<[@#a]|^ *[#>-]/m);
    expect(visible(escaped).replace(/\\(.)/g, "$1")).toBe(text);
  });
});

test("only an open fence is closed", () => {
  expect(closeFences("```js\nlet a")).toBe("```js\nlet a\n```");
  expect(closeFences("- ````\n  ```\n")).toBe("- ````\n  ```\n  ````");
  for (const text of ["", "```\na\n```", "```inline``` code", "> ```\n> a\nafter"])
    expect(closeFences(text)).toBe(text);
});
