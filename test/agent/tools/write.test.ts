import { chmodSync, lstatSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { applyPatch } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { unifiedDiff } from "../../../src/agent/tools/files/diff.ts";
import { PNG, toolHarness, utf16 } from "./support.ts";

const edit = (old_text: string, new_text: string) => ({ path: "a", old_text, new_text });

async function afterReading(content: string | Buffer) {
  const place = toolHarness({ a: content });
  await place.call("read_file", { path: "a" });
  return place;
}

test("a new file appears, with its folders, only when the call runs", async () => {
  const { effect, preview, fingerprint, call, root, at } = toolHarness();
  const args = { path: "notes/a.md", content: "one\ntwo\n" };
  await Promise.all([effect("write_file", args), fingerprint("write_file", args)]);
  expect(await preview("write_file", args)).toEqual({
    title: "Create notes/a.md",
    code: "--- /dev/null\n+++ notes/a.md\n@@ -0,0 +1,2 @@\n+one\n+two",
    language: "diff",
  });
  expect(readdirSync(root)).toEqual([]);
  await call("write_file", args);
  await call("edit_file", { path: "notes/a.md", old_text: "two", new_text: "$& $1" });
  expect(readFileSync(at("notes/a.md"), "utf8")).toBe("one\n$& $1\n");
  expect(readdirSync(at("notes"))).toEqual(["a.md"]);
});

test("a call that cannot work fails before any card", async () => {
  const { effect, call, at } = toolHarness({ a: "aaa b", locked: "" });
  await expect(effect("write_file", { path: "a", content: "" })).rejects.toThrow("Read it with read_file");
  await expect(effect("edit_file", edit("b", "c"))).rejects.toThrow("Read it with read_file");
  await call("read_file", { path: "./a" });
  await expect(effect("edit_file", edit("z", "c"))).rejects.toThrow("is not in a");
  await expect(effect("edit_file", edit("aa", "c"))).rejects.toThrow("more than once");
  await expect(effect("edit_file", { ...edit("a", "b"), path: "none" })).rejects.toThrow("does not exist");
  await expect(effect("write_file", { path: "a/b", content: "" })).rejects.toThrow("not a folder");
  await expect(effect("write_file", { path: ".", content: "" })).rejects.toThrow("is a folder");
  chmodSync(at("locked"), 0o444);
  await call("read_file", { path: "locked" });
  await expect(effect("write_file", { path: "locked", content: "" })).rejects.toThrow("read-only");
});

test("a file that someone changes while its diff waits is left alone", async () => {
  const { fingerprint, run, at } = await afterReading("port: 1\n");
  const shown = await fingerprint("edit_file", edit("port", "host"));
  writeFileSync(at("a"), "port: 2\n");
  expect(await fingerprint("edit_file", edit("port", "host"))).not.toBe(shown);
  await expect(run("edit_file", edit("port", "host"))).rejects.toThrow("has changed since you read it");
  expect(readFileSync(at("a"), "utf8")).toBe("port: 2\n");
});

test("a link is written through, and moving it changes the fingerprint", async () => {
  const { fingerprint, call, at } = toolHarness();
  const args = { path: "current", content: "x" };
  symlinkSync("blue", at("current"));
  const shown = await fingerprint("write_file", args);
  rmSync(at("current"));
  symlinkSync("green", at("current"));
  expect(await fingerprint("write_file", args)).not.toBe(shown);
  await call("write_file", args);
  expect(readFileSync(at("green"), "utf8")).toBe("x");
  expect(lstatSync(at("current")).isSymbolicLink()).toBe(true);
});

test("of two writes from the same reading, one wins and the other is told", async () => {
  const { run } = await afterReading("old");
  const results = await Promise.allSettled(["1", "2"].map((content) => run("write_file", { path: "a", content })));
  expect(results.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
});

test.each([
  ["LF", (text: string) => Buffer.from(text)],
  ["a BOM and CRLF", (text: string) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`)],
  ["UTF-16LE and CRLF", (text: string) => utf16(text.replaceAll("\n", "\r\n"))],
  ["UTF-16BE", (text: string) => utf16(text).swap16()],
  ["Windows-1252", (text: string) => Buffer.from(text.replaceAll("€", "\x80"), "latin1")],
])("a file keeps %s, and its mode", async (_, save) => {
  const { call, preview, at } = await afterReading(save("Köln\nb\nc\nd\n"));
  chmodSync(at("a"), 0o750);
  expect((await preview("edit_file", edit("b\nc", "b\n€"))).code).toBe(
    "--- a\n+++ a\n@@ -1,4 +1,4 @@\n Köln\n b\n-c\n+€\n d",
  );
  await call("edit_file", edit("b\nc", "b\n€"));
  expect(readFileSync(at("a"))).toEqual(save("Köln\nb\n€\nd\n"));
  await call("write_file", { path: "a", content: "€\nz\n" });
  expect(readFileSync(at("a"))).toEqual(save("€\nz\n"));
  expect(statSync(at("a")).mode & 0o777).toBe(0o750);
});

test("an edit leaves mixed line ends as they were", async () => {
  const { call, at } = await afterReading("a\r\nb\nc\r\nd\r\n");
  await call("edit_file", edit("c\n", "x\ny\n"));
  expect(readFileSync(at("a"), "utf8")).toBe("a\r\nb\nx\r\ny\r\nd\r\n");
});

test("an edit that would damage the file is refused", async () => {
  const damaged = await afterReading(Buffer.concat([Buffer.from("é one "), Buffer.from("語").subarray(0, 2)]));
  await expect(damaged.call("edit_file", edit("one", "two"))).rejects.toThrow("would lose them");
  const legacy = await afterReading(Buffer.from("caf\xe9 one", "latin1"));
  await expect(legacy.call("edit_file", edit("one", "語"))).rejects.toThrow("cannot hold");
  const image = await afterReading(PNG);
  await expect(image.call("edit_file", edit("PNG", "x"))).rejects.toThrow("not plain text");
  expect((await image.preview("write_file", { path: "a", content: "x" })).code).toContain("-(all 70 bytes of it");
});

test("every diff, applied to the old text, gives the new", async () => {
  const text = fc.string({
    unit: fc.constantFrom("a\n", "a\n", "b", "\n", "-", "😀", "😁"),
    maxLength: 20,
    size: "max",
  });
  const applies = fc.asyncProperty(text, text, text, text, async (start, removed, added, end) => {
    fc.pre(removed !== added);
    const [before, after] = [start + removed + end, start + added + end];
    expect(applyPatch(before, await unifiedDiff("a", before, after))).toBe(after);
  });
  await fc.assert(applies, { seed: 7, numRuns: 1000 });
});

test("a huge file gets a small diff for a small change, and a whole one for a rewrite", async () => {
  const lines = (word: string) => Array.from({ length: 60_000 }, (_, index) => `${word} ${index}\n`).join("");
  const [before, after] = [lines("old"), lines("new")];
  const small = await unifiedDiff("a", before, before.replace("old 30000\n", "changed\n"));
  expect(small.split("\n").slice(2, 4)).toEqual(["@@ -29998,7 +29998,7 @@", " old 29997"]);
  expect(applyPatch(before, await unifiedDiff("a", before, after)) === after).toBe(true);
});
