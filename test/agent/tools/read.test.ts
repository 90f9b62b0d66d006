import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { decide } from "../../../src/agent/permissions/decide.ts";
import { readBytes } from "../../../src/workspace/workspace.ts";
import { PNG, pdf, SECRET, toolHarness, utf16 } from "./support.ts";

const TEXT = "café opened\ndisk “full”\n";
const FORMS = {
  "UTF-8": Buffer.from(TEXT),
  "a BOM and CRLF": Buffer.from(`\ufeff${TEXT.replaceAll("\n", "\r\n")}`),
  "UTF-16LE": utf16(TEXT.replaceAll("\n", "\r\n")),
  "UTF-16BE": utf16(TEXT).swap16(),
  "UTF-16 without a BOM": Buffer.from(TEXT, "utf16le"),
  "Windows-1252": Buffer.from("caf\xe9 opened\ndisk \x93full\x94\n", "latin1"),
  gzip: gzipSync(TEXT),
  "gzip of UTF-16": gzipSync(utf16(TEXT)),
  "two gzip members": Buffer.concat([gzipSync("café opened\n"), gzipSync("disk “full”\n")]),
};
const numbered = (count: number) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join("");

test.each(Object.entries(FORMS))("a file in %s is read and searched", async (form, bytes) => {
  const { output } = toolHarness({ "logs/app.log": bytes });
  const note = (text) => (form === "Windows-1252" ? `\n[Not UTF-8${text}]` : "");
  expect(await output("read_file", { path: "logs/app.log" })).toBe(
    TEXT + note(". Read as windows-1252; this encoding is a guess."),
  );
  for (const path of ["logs/app.log", "logs", undefined]) {
    expect(await output("grep", { pattern: "“full”$", path })).toBe(
      `logs/app.log:2:disk “full”${note(", so the encoding is a guess: logs/app.log (windows-1252).")}`,
    );
  }
});

test("a PDF is read and searched, and a broken one is named", async () => {
  const { output, call } = toolHarness({ "report.pdf": pdf("db-3 ran out of disk"), "broken.pdf": "%PDF-1.4 nothing" });
  expect(await output("read_file", { path: "report.pdf" })).toBe("[Page 1]\ndb-3 ran out of disk\n");
  await expect(call("read_file", { path: "broken.pdf" })).rejects.toThrow("The PDF cannot be read");
  expect(await output("grep", { pattern: "db-3" })).toMatch(/^report.pdf:2:db-3 .*\n\[broken.pdf was skipped/);
});

describe("read_file", () => {
  test("pages by offset and limit, and reads the tail", async () => {
    const { output } = toolHarness({ log: numbered(100_000), empty: "" });
    const read = (args: object) => output("read_file", { path: "log", ...args });
    expect(await read({ offset: 70_000, limit: 2 })).toBe(
      "line 70000\nline 70001\n[Lines 70000-70001. Continue with offset 70002.]",
    );
    expect(await read({ offset: -2 })).toBe("line 99999\nline 100000\n[Lines 99999-100000. End of file.]");
    expect(await read({ offset: -5000 })).toMatch(/line 100000\n\[Lines \d+-100000. End of file.\]$/);
    expect(await read({ offset: -5000, limit: 1 })).toMatch(/^line 95001\n/);
    expect(await read({ offset: 100_001 })).toBe("[Nothing there: the file has 100,000 lines.]");
    expect(await read({ path: "empty", offset: -5 })).toBe("[The file is empty.]");
  });

  test("following the notices gives every character once, in pages that fit", async () => {
    const { output, at } = toolHarness({}, { outputChars: 200 });
    const line = fc.string({ unit: fc.constantFrom("a", "語", "😀", " "), maxLength: 90, size: "max" });
    const pagesAddUp = fc.asyncProperty(fc.array(line, { minLength: 1 }), async (lines) => {
      writeFileSync(at("file"), `${lines.join("\r\n")}\r\n`);
      let text = "";
      for (let next: object | undefined = {}; next; ) {
        const page = await output("read_file", { path: "file", ...next });
        expect(page.length <= 200 && page.isWellFormed()).toBe(true);
        const [, offset, column] = /offset (\d+)(?:, column (\d+))?/.exec(page) ?? [];
        text += page.replace(/\n\[Line.*$/, column ? "" : "\n");
        next = offset ? { offset: Number(offset), column: Number(column ?? 1) } : undefined;
      }
      expect(text).toBe(`${lines.join("\n")}\n`);
    });
    await fc.assert(pagesAddUp, { seed: 7, numRuns: 25 });
  });

  test("a 40 MB line is paged, and a search says where in it the match is", async () => {
    const { output } = toolHarness({ "dump.json": `${"x".repeat(40_000_000)}needle` });
    expect(await output("grep", { pattern: "needle", path: "dump.json" })).toMatch(/near column 40000001\)$/);
    expect(await output("read_file", { path: "dump.json", column: 40_000_001 })).toMatch(/^needle\n/);
  });

  test("a long line is cut between words, even on the smallest page", async () => {
    const { output } = toolHarness({ a: `key ${`${SECRET} `.repeat(100)}` }, { outputChars: 400 });
    for (const page of [await output("read_file", { path: "a" }), await output("grep", { pattern: "key" })]) {
      expect(page).toContain("key [redacted]");
      expect(page).not.toMatch(/ m(?!atch)/);
      expect(page.length).toBeLessThanOrEqual(400);
    }
  });

  test("a .gz is unpacked only up to the limit, and a cut one gives what it has", async () => {
    const cut = gzipSync(numbered(9000)).subarray(0, 3000);
    const { call, output } = toolHarness({ "big.gz": gzipSync(`first\n${"x\n".repeat(2 ** 21)}`), "cut.gz": cut });
    expect(await output("read_file", { path: "big.gz", limit: 1 })).toMatch(/^first\n/);
    await expect(call("read_file", { path: "big.gz", offset: -1 })).rejects.toThrow("limit of 1 MB");
    expect(await output("grep", { path: "big.gz", pattern: "first" })).toMatch(/^big.gz:1:first\n.*limit of 1 MB/);
    expect(await output("read_file", { path: "cut.gz", offset: -3 })).toMatch(/^line \d+\n.*cut short/s);
  });

  test("binary data never reaches the model, but a log with a hole of zeros does", async () => {
    const { call, output } = toolHarness({ "a.png": PNG, "a.log": `${"\0".repeat(300_000)}rotated\n` });
    expect(await call("read_file", { path: "a.png" })).toMatchObject({
      failed: true,
      output: "a.png is binary, not text.",
    });
    expect(await output("read_file", { path: "a.log" })).toBe("rotated\n");
    expect(await output("grep", { pattern: "PNG|rotated" })).toBe(
      "a.log:1:rotated\n[Skipped 1 file that cannot be read as text: a.png.]",
    );
  });
});

describe("grep and glob", () => {
  test("grep gives context, filters by glob and counts what it cannot show", async () => {
    const { output } = toolHarness({ "a.log": numbered(5000), "-b.txt": "LINE 2\n" });
    expect(await output("grep", { pattern: "^line 2$", context: 1 })).toBe(
      "a.log-1-line 1\na.log:2:line 2\na.log-3-line 3",
    );
    expect(await output("grep", { pattern: "(?i)line 2$", glob: "*.txt" })).toBe("-b.txt:1:LINE 2");
    const many = await output("grep", { pattern: "line" });
    expect(many).toMatch(/\[Showing \d+ of 5,000 matching lines.\]$/);
    expect(many.length).toBeLessThanOrEqual(2000);
  });

  test("a pattern is only ever a pattern", async () => {
    const { output, call } = toolHarness({ a: `${"a".repeat(50_000)}!\n--version\n`, b: gzipSync(numbered(80_000)) });
    expect(await output("grep", { pattern: "^(a+)+$" })).toBe("No matches.");
    expect(await output("grep", { pattern: "--version" })).toBe("a:2:--version");
    for (const path of ["a", "b", "."])
      await expect(call("grep", { pattern: "(", path })).rejects.toThrow("unclosed group");
    await expect(call("glob", { pattern: "[" })).rejects.toThrow("glob");
  });

  test("secret files are searched only by name, which asks", async () => {
    const { output, effect } = toolHarness({ ".env": "KEY=1", "deploy/tls.key": "KEY", "a.md": "KEY" });
    expect(await output("grep", { pattern: "KEY" })).toBe(
      "a.md:1:KEY\n[Skipped 2 files that may hold secrets: .env, deploy/tls.key.]",
    );
    expect(await output("grep", { pattern: "KEY", glob: ".env" })).toMatch(/^No matches/);
    expect((await effect("grep", { pattern: "KEY", path: ".env" })).caution).toBeDefined();
    expect(await output("grep", { pattern: "KEY", path: ".env" })).toBe(".env:1:KEY=1");
  });

  test("a deny rule on read_file also holds for grep and send_file", async () => {
    const { effect } = toolHarness({ "hr/pay.csv": "1", "logs/a.log": "1" });
    const policy = { mode: "ask" as const, allow: [], ask: [], deny: ["read_file(hr/**)"] };
    const verdict = async (tool: string, args: object) => decide(policy, tool, await effect(tool, args), []).verdict;
    expect(await verdict("grep", { pattern: "1" })).toBe("deny");
    expect(await verdict("send_file", { path: "hr/pay.csv" })).toBe("deny");
    expect(await verdict("grep", { pattern: "1", path: "logs" })).toBe("allow");
  });

  test("glob finds ignored files too, and skips .git and node_modules unless they are named", async () => {
    const names = ["a.log", "src/b.ts", "src/deep/c.ts", "node_modules/d/d.ts", ".git/e.ts"];
    const { output } = toolHarness({ ...Object.fromEntries(names.map((name) => [name, ""])), ".gitignore": "*.log" });
    expect(await output("glob", { pattern: "*.{log,ts}" })).toBe("a.log\nsrc/b.ts\nsrc/deep/c.ts");
    expect(await output("glob", { pattern: "./src/*.ts" })).toBe("src/b.ts");
    expect(await output("glob", { pattern: "deep/", path: "src" })).toBe("src/deep/c.ts");
    expect(await output("glob", { pattern: "node_modules/**" })).toBe("node_modules/d/d.ts");
    expect(await output("glob", { pattern: "*.py" })).toBe("No files match.");
  });
});

test.each([
  ["read_file", { path: "big.log", offset: -1 }],
  ["read_file", { path: "a.pdf" }],
  ["grep", { path: "big.log", pattern: "z" }],
  ["grep", { pattern: "z" }],
  ["glob", { pattern: "*" }],
  ["send_file", { path: "a.pdf" }],
  ["write_file", { path: "new", content: "" }],
])("stop ends %s %j", async (tool, args) => {
  const { run, stop, at } = toolHarness({ "big.log": "x\n".repeat(3_000_000), "a.pdf": pdf("stopped") });
  const running = run(tool, args);
  stop.abort();
  await expect(running).rejects.toThrow("Stopped");
  expect(existsSync(at("new"))).toBe(false);
});

describe("view_image and send_file", () => {
  test("hand over a copy that a later change does not touch", async () => {
    const { call, at, workspace } = toolHarness({ "chart.jpg": PNG, "out/my report.csv": "a,b" });
    const { image } = await call("view_image", { path: "chart.jpg" });
    const { send } = await call("send_file", { path: "out/my report.csv" });
    for (const path of ["chart.jpg", "out/my report.csv"]) writeFileSync(at(path), "changed");
    expect(image.mediaType).toBe("image/png");
    expect(await readBytes(workspace, image.path)).toEqual(PNG);
    expect(send).toMatchObject({ name: "my report.csv", bytes: 3 });
    expect(String(await readBytes(workspace, send.path))).toBe("a,b");
  });

  test("refuse what cannot or must not be shown", async () => {
    const { call, at } = toolHarness({
      "a.png": "text",
      big: Buffer.alloc(100_001),
      "a.gz": gzipSync(`key ${SECRET}`),
    });
    await expect(call("view_image", { path: "a.png" })).rejects.toThrow("not a PNG");
    await expect(call("send_file", { path: "big" })).rejects.toThrow("over the limit");
    await expect(call("send_file", { path: "a.gz" })).rejects.toThrow("holds a secret");
    expect(readdirSync(at("tool-output/s1"))).toEqual([".gitignore"]);
  });
});

test("current_time uses the requester's zone, or the one asked for", async () => {
  vi.useFakeTimers({ now: new Date("2026-03-01T23:30:00Z"), toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const from = (timezone?: string) => toolHarness({}, { requester: { id: "1", name: "Ada", timezone } });
  expect(await from("Asia/Tokyo").output("current_time", {})).toBe(
    "Monday 2026-03-02 08:30:00 in Asia/Tokyo (2026-03-01T23:30:00Z)",
  );
  expect(await from("Nowhere").output("current_time", {})).toMatch(/^Sunday 2026-03-01 23:30:00 in UTC/);
  expect(await from().output("current_time", { timezone: "America/New_York" })).toContain("18:30:00");
});

test("fillers in optional arguments count as left out", async () => {
  const { output } = toolHarness({ a: "one\ntwo\n" });
  for (const filler of [0, "", null]) {
    expect(await output("read_file", { path: "a", offset: filler, limit: filler, column: filler })).toBe("one\ntwo\n");
    expect(await output("grep", { pattern: "two", path: filler, glob: filler, context: filler })).toBe("a:2:two");
    expect(await output("glob", { pattern: "*", path: filler })).toBe("a");
    expect(await output("current_time", { timezone: filler })).toContain("in UTC");
  }
});
