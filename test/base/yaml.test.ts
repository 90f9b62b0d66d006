import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { z } from "zod";
import { decodeText } from "../../src/base/decode.ts";
import { SetupError } from "../../src/base/errors.ts";
import { parseYaml } from "../../src/base/yaml.ts";

describe("decodeText", () => {
  const text = "note: café “€5”\nnext: 1\n";
  const utf16 = (prefix = "") => Buffer.from(prefix + text, "utf16le");
  it.each([
    ["UTF-8 with a BOM", Buffer.from(`\ufeff${text}`)],
    ["CRLF", Buffer.from(text.replaceAll("\n", "\r\n"))],
    ["CR", Buffer.from(text.replaceAll("\n", "\r"))],
    ["UTF-16LE with a BOM", utf16("\ufeff")],
    ["UTF-16LE", utf16()],
    ["UTF-16BE with a BOM", utf16("\ufeff").swap16()],
    ["UTF-16BE", utf16().swap16()],
    ["Windows-1252", Buffer.from("note: caf\xe9 \x93\x805\x94\nnext: 1\n", "latin1")],
  ])("reads %s", (_, bytes) => expect(decodeText(bytes)).toBe(text));

  it("keeps UTF-8 that has one damaged byte", () => {
    expect(decodeText(Buffer.concat([Buffer.from("café "), Buffer.of(0xff)]))).toBe("café \ufffd");
  });
});

describe("parseYaml", () => {
  const Sample = z
    .strictObject({
      text: z.string(),
      list: z.array(z.string()),
      count: z.number(),
      flag: z.boolean(),
      mode: z.enum(["ask", "read-only"]),
      inner: z.strictObject({ depth: z.number().optional() }),
      map: z.record(z.string(), z.strictObject({ size: z.number().default(1) })),
      free: z.json(),
      steps: z.array(z.strictObject({ name: z.string() }).refine(({ name }) => name !== "bad", "Not that name.")),
    })
    .partial();
  const read = (text: string) => parseYaml("f.yaml", text, Sample);

  it.each([
    ["", {}],
    ["text: 1234567890123456789", { text: "1234567890123456789" }],
    ["list: [1.10, 007, 0x1F, true, null, 1e3]", { list: ["1.10", "007", "0x1F", "true", "null", "1e3"] }],
    ["list: shell(git push *)", { list: ["shell(git push *)"] }],
    ["list: ['shell(git\u00a0push *)']", { list: ["shell(git push *)"] }],
    ["list:\n  - a\n  -\n", { list: ["a"] }],
    ["count: '128,000'\nflag: No\nmode: Read-Only", { count: 128_000, flag: false, mode: "read-only" }],
    ["inner:\nlist:\nmap:\n  1234567890123456789:", { map: { "1234567890123456789": { size: 1 } } }],
    ["map:\n  a: &a {size: 2}\n  b: {<<: *a}", { map: { a: { size: 2 }, b: { size: 2 } } }],
    ["free: {a: 0.50, b: null, c: yes}", { free: { a: 0.5, b: null, c: "yes" } }],
    ["inner:\n\u00a0\u00a0depth:\u00a02\ntext: “hi”", { inner: { depth: 2 }, text: "hi" }],
  ])("reads %j", (text, value) => expect(read(text)).toEqual(value));

  it.each([
    ["inner:\n\tdepth: 1", /^f.yaml:2: .*tab/],
    ["```yaml\ncount: 1\n```", /^f.yaml:1: .*fence/],
    ["count: 1\ncount: 2", /^f.yaml:2: .*twice/],
    ["list: a, b", /^f.yaml:1 list: Expected a list/],
    ["text: {{service}}", /^f.yaml:1 text: .*quotes/],
    ["text: !important thing", /^f.yaml:1: .*quote/],
    ["count: 1,5", /^f.yaml:1 count: Expected a number/],
    ["depth: 1", /^f.yaml:1 depth: .*under "inner"/],
    ["inner:\n  flag: true", /^f.yaml:2 inner.flag: .*Indent it less/],
    ["steps:\n  - name: ok\n  - name: bad", /^f.yaml:3 steps\[1\]: Not that name/],
    ["steps:\n  - name: ok\n  - {}", /^f.yaml:3 steps\[1\].name: Missing/],
    ["free: &a [*a]", /^f.yaml:1: .*alias/],
  ])("refuses %j", (text, message) => expect(() => read(text)).toThrow(message));

  it("lists every mistake, in the file's order", () => {
    expect(() => read("cuont: 1\n\nmode: readonyl\n")).toThrow(
      'f.yaml:1 cuont: Unknown key. Did you mean "count"?\nf.yaml:3 mode: Not a choice. Did you mean "read-only"?',
    );
  });

  it("gives back any text that was written properly", () => {
    const roundTrip = (text: string) => {
      expect(read(stringify({ text, list: [text] }))).toEqual({ text, list: [text] });
    };
    fc.assert(fc.property(fc.string(), roundTrip), { seed: 1 });
  });

  it("throws nothing but SetupError", () => {
    const piece = fc.constantFrom(..."text list map free : - [ ] { } &a *a << ? ! | ' 1 ,".split(" "), " ", "\n", "\t");
    const survives = (pieces: string[]) => {
      try {
        return typeof read(pieces.join("")) === "object";
      } catch (error) {
        return error instanceof SetupError;
      }
    };
    fc.assert(fc.property(fc.array(piece, { maxLength: 20 }), survives), { seed: 1, numRuns: 1000 });
  });
});
