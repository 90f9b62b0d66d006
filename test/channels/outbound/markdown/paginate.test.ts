import { describe, expect, test } from "vitest";
import { Paginator, paginate } from "../../../../src/channels/outbound/markdown/paginate.ts";

const limits = (text: number, tables = true) => ({ text, tables, measure: (markdown: string) => markdown.length });
const lines = (count: number, line: (i: number) => string) =>
  Array.from({ length: count }, (_, i) => line(i)).join("\n");

describe("pages", () => {
  test("nothing gives no page, and what fits is passed through", () => {
    expect([paginate("", limits(100)), paginate(" \n".repeat(500), limits(100))]).toEqual([[], []]);
    const text = "\n# Title  \r\n\n* a_b * c | d\n\n  ```sh\n  ls\n  ```\n\n|a|b|\n|-|-|\n|1|2|\n";
    expect(paginate(text, limits(text.length))).toEqual([text]);
  });

  test("a paragraph break beats a line break, which beats a space", () => {
    const [a, b, c] = ["a".repeat(60), "b".repeat(15), "c".repeat(60)];
    expect(paginate(`${a}\n\n${b}\n${c}`, limits(100))).toEqual([a, `${b}\n${c}`]);
    expect(paginate(`${a}\n${b} ${c}`, limits(100))).toEqual([a, `${b} ${c}`]);
    expect(paginate(`${a} ${b} ${c}`, limits(100))).toEqual([`${a} ${b}`, c]);
  });

  test.for(["👨‍👩‍👧‍👦", "🇩🇪", "e\u0301", "👍🏽", "語"])("%s is never cut", (grapheme) => {
    const pages = paginate(grapheme.repeat(300), limits(101));
    expect(pages.join("")).toBe(grapheme.repeat(300));
    expect(pages.map((page) => page.replaceAll(grapheme, "")).join("")).toBe("");
  });

  test.for([
    ["```yaml", "```", "key: value"],
    ["~~~sh", "~~~", "```"],
    ["````md", "````", "```"],
    ["  ```js", "  ```", "  run();"],
    ["> ```js", "> ```", "> run();"],
  ])("%s is closed and reopened", ([opener, closer, line]) => {
    const pages = paginate(`${opener}\n${lines(60, () => line)}\n${closer}`, limits(100)).map((page) =>
      page.split("\n"),
    );
    expect(pages.length).toBeGreaterThan(2);
    for (const page of pages) expect([page[0], page.at(-1)]).toEqual([opener, closer]);
    expect(pages.flatMap((page) => page.slice(1, -1))).toEqual(Array(60).fill(line));
  });

  test("a fence deep in a list goes on at the margin, with its code's own indentation", () => {
    const pages = paginate(
      `1. a\n   - b\n     \`\`\`py\n${lines(9, () => "       pass")}\n     \`\`\`\nend`,
      limits(100),
    );
    expect(pages[0]).toMatch(/^1\. a\n.*pass\n {5}```$/s);
    expect(pages.at(-1)).toMatch(/^```py\n( {2}pass\n)+```\nend$/);
  });

  test("an unclosed fence is closed", () => {
    expect(paginate("Run:\n~~~~sh\nls", limits(100))).toEqual(["Run:\n~~~~sh\nls\n~~~~"]);
  });

  test("a split table repeats its header", () => {
    const header = "| host | state |\n| --- | --- |\n";
    const rows = lines(30, (i) => `| db-${i} | up |`);
    const pages = paginate(header + rows, limits(120));
    expect(pages.every((page) => page.startsWith(header))).toBe(true);
    expect(pages.map((page) => page.slice(header.length)).join("\n")).toBe(rows);
  });

  test("a table becomes aligned code where there are no tables, except inside code", () => {
    const table = "| Host | Disk |\n|:--|--:|\n| **db-3** | 97% |\n| 東京 | 5% |\n| `a\\|b` | 100% |";
    expect(paginate(`Now:\n${table}\n\nDone`, limits(500, false))).toEqual([
      "Now:\n```\nHost  Disk\n----  ----\ndb-3   97%\n東京    5%\na|b   100%\n```\n\nDone",
    ]);
    expect(paginate(`\`\`\`\n${table}\n\`\`\``, limits(500, false))).toEqual([`\`\`\`\n${table}\n\`\`\``]);
  });

  test.for(["*", "[", "`", "|", "~", " ", "\n", "> ", "```\n", "|-\n", "a|b\n-|-\n\n", "\u0301", "word "])(
    "100 KB of %j is measured a bounded number of times",
    (unit) => {
      let measured = 0;
      const measure = (markdown: string) => {
        measured += markdown.length;
        return markdown.length;
      };
      const pages = new Paginator({ text: 2000, tables: false, measure }).split(
        `x${unit.repeat(1e5 / unit.length)}x`,
        true,
      ).pages;
      expect(Math.max(...pages.map((page) => page.length))).toBeLessThanOrEqual(2000);
      expect(measured).toBeLessThan(30 * 1e5);
    },
  );
});

describe("live redraws", () => {
  const redraw = (markdown: string) => new Paginator(limits(200)).split(markdown, true).pages.join("");

  test.for([
    ["It is **very", "It is **very**"],
    ["It is **very ", "It is **very**"],
    ["It is **very*", "It is **very**"],
    ["It is **", "It is "],
    ["**a *b", "**a *b***"],
    ["~~old", "~~old~~"],
    ["Run `ls *", "Run `ls *`"],
    ["**Run `ls", "**Run `ls`**"],
    ["See [the docs](https://exa", "See the docs"],
    ["```sh\nls **a\n``", "```sh\nls **a\n```"],
    ["**", ""],
  ])("%j shows as %j", ([written, shown]) => expect(redraw(written)).toBe(shown));

  test.for([
    "plain words",
    "snake_case and _id and __init__",
    "2 * 3",
    "2 *",
    "2*3 and 2 ** 8 and a**b",
    "* item",
    "rm *.log src/**/*.ts **/x ~/notes",
    "**done** and `a*b` and [x](https://example.com) and list[0](arg",
    "\\*not bold",
  ])("%j is left alone", (text) => expect(redraw(text)).toBe(text));

  test("the work of a redraw does not grow with the answer", () => {
    let work = 0;
    const measure = (markdown: string) => {
      work += markdown.length;
      return markdown.length;
    };
    const paginator = new Paginator({ text: 500, tables: false, measure });
    let text = "```\n";
    const stream = (redraws: number) => {
      work = 0;
      for (let i = 0; i < redraws; i++) {
        text += "one more line here\n";
        paginator.split(text, true);
      }
      return work;
    };
    const [, early, , late] = [stream(100), stream(200), stream(2000), stream(200)];
    expect(late).toBeLessThan(early * 1.2);
  });

  test("a closing fence that is half written moves no page break", () => {
    const text = `  \`\`\`sh\n${lines(12, () => "  uptime")}\n  \`\`\``;
    const redraws = [0, 1, 2, 3, 4, 5].map((less) => text.slice(0, text.length - less));
    for (const written of redraws)
      expect(new Paginator(limits(text.length)).split(written, true).pages).toEqual([text]);
  });

  test("a text that is rewritten starts over", () => {
    const paginator = new Paginator(limits(100));
    paginator.split("first try ".repeat(100), true);
    expect(paginator.split("second try ".repeat(100), false).pages).toEqual(
      paginate("second try ".repeat(100), limits(100)),
    );
  });
});

test("prepares a long text in slices, with other work in between, and gives the same pages", async () => {
  const text = "a|b\n-|-\n\n".repeat(10_000);
  let measured = 0;
  const counting = {
    text: 3390,
    tables: false,
    measure(page: string) {
      measured++;
      return page.length;
    },
  };
  const expected = paginate(text, counting);
  const inOneGo = measured;

  const stretches: number[] = [];
  measured = 0;
  const endStretch = () => {
    stretches.push(measured);
    measured = 0;
  };
  const otherWork = setInterval(endStretch);
  const paginator = new Paginator(counting);
  await paginator.prepare(text).finally(() => clearInterval(otherWork));
  expect(paginator.split(text, false).pages).toEqual(expected);
  endStretch();
  expect(Math.max(...stretches)).toBeLessThan(inOneGo / 2);
});
