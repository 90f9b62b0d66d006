import fc from "fast-check";
import { expect, test } from "vitest";
import { Paginator, paginate } from "../../../../src/channels/outbound/markdown/paginate.ts";

const SETTINGS = { seed: 2, numRuns: 300 };

const limits = fc.record({
  text: fc.integer({ min: 120, max: 400 }),
  tables: fc.boolean(),
  measure: fc.constantFrom(
    (text: string) => text.length,
    (text: string) => Buffer.byteLength(text),
    (text: string) => text.replaceAll("&", "&amp;").length,
  ),
});

// Content is in lower case, and whatever may be repeated (languages and headers) in upper case.
const contentOf = (text: string) => text.replace(/[^a-z&語👍]/gu, "");
const word = fc.oneof(
  { weight: 12, arbitrary: fc.stringMatching(/^[a-z]{1,9}$/) },
  fc.constantFrom("&&&", "語語語", "👍🏽", "**bold**", "`code`", "x".repeat(150)),
);
const words = (maxLength: number) =>
  fc.array(word, { minLength: 1, maxLength, size: "max" }).map((all) => all.join(" "));
const several = (line: fc.Arbitrary<string>) => fc.array(line, { minLength: 1, maxLength: 12 });
const prose = several(words(25)).map((all) => all.join("\n"));
const code = fc
  .tuple(fc.constantFrom("", "  "), fc.constantFrom("```", "````", "~~~"), several(fc.oneof(words(9), fc.constant(""))))
  .map(([margin, marker, all]) => [`${marker}YAML`, ...all, marker].map((line) => margin + line).join("\n"));
const table = several(fc.tuple(words(2), words(3)).map(([a, b]) => `| ${a} | ${b} |`)).map(
  (rows) => `| A | B |\n|---|---|\n${rows.join("\n")}`,
);
const answer = fc.array(fc.oneof(prose, code, table), { maxLength: 6 }).map((blocks) => blocks.join("\n\n"));
const noise = fc
  .array(fc.constantFrom(..."ab \n\n\t|*[>-&語", "👍🏽", "`", "```", "~~~", "\r\n", "|-|\n", "    "), {
    maxLength: 700,
    size: "max",
  })
  .map((parts) => parts.join(""));

/** The content that a reader sees as code, by CommonMark's rule; it throws on a fence that is left open. */
function codeOf(page: string) {
  let open: string | undefined;
  let inside = "";
  for (const line of page.split("\n")) {
    if (open === undefined) open = /^ {0,3}(`{3,}(?!.*`)|~{3,})/.exec(line)?.[1];
    else if (/^ {0,3}(`+|~+)\s*$/.test(line) && line.includes(open)) open = undefined;
    else inside += line;
  }
  if (open) throw new Error(`A fence is left open in:\n${page}`);
  return contentOf(inside);
}

test("any text comes whole and in order, on pages that fit and are not empty", () => {
  const property = fc.property(fc.oneof(answer, noise), limits, (text, limits) => {
    const pages = paginate(text, limits);
    for (const page of pages) {
      expect(limits.measure(page)).toBeLessThanOrEqual(limits.text);
      expect(page.trim()).not.toBe("");
      expect(page.isWellFormed()).toBe(true);
      expect(page).not.toMatch(/👍(?!🏽)/u);
    }
    // Noise may put content into a header or a language, which are repeated.
    const shown = contentOf(pages.join(""));
    if (!/```|~~~|\|/.test(text) || /[A-Z]/.test(text)) expect(shown).toBe(contentOf(text));
    else expect([...contentOf(text)].reduce((at, c) => (at < 0 ? at : shown.indexOf(c, at) + 1 || -1), 0)).not.toBe(-1);
  });
  fc.assert(property, SETTINGS);
});

test("code stays code, and prose stays prose, on pages whose fences balance", () => {
  const property = fc.property(answer, limits, (text, limits) => {
    const shown = paginate(text, limits).map(codeOf).join("");
    if (limits.tables) expect(shown).toBe(codeOf(text));
    else expect(shown).toBe(codeOf(text.replace(/^\|.*$/gm, "```\n$&\n```")));
  });
  fc.assert(property, SETTINGS);
});

test("while an answer streams, every redraw fits and earlier pages stay as they are", () => {
  const property = fc.property(answer, limits, fc.integer({ min: 1, max: 40 }), (text, limits, step) => {
    const final = paginate(text, limits);
    const paginator = new Paginator(limits);
    for (let end = step; end < text.length; end += step) {
      const pages = paginator.split(text.slice(0, end), true).pages;
      const wrong = pages.find(
        (page, i) => limits.measure(page) > limits.text || (i < pages.length - 1 && page !== final[i]),
      );
      if (wrong !== undefined) expect(wrong).toBe(final[pages.indexOf(wrong)]);
    }
    expect(paginator.split(text, false).pages).toEqual(final);
  });
  fc.assert(property, { ...SETTINGS, numRuns: 100 });
});

test("what a paginator remembers never changes its result", () => {
  const property = fc.property(noise, limits, fc.array(fc.nat(1200)), (text, limits, ends) => {
    const paginator = new Paginator(limits);
    for (const part of ends.map((end) => text.slice(0, end))) {
      expect(paginator.split(part, true).pages).toEqual(new Paginator(limits).split(part, true).pages);
    }
    expect(paginator.split(text, false).pages).toEqual(paginate(text, limits));
  });
  fc.assert(property, SETTINGS);
});
