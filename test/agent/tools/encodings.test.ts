import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { decodeText } from "../../../src/base/decode.ts";
import { toolHarness } from "./support.ts";

const ROWS = [
  ["windows-1252", "Müller,Köln", "Köln", "Zürich"],
  ["windows-1252", "Muñoz,£5,Café Zoë", "£5", "€6"],
  ["windows-1251", "Иван,Москва", "Москва", "Казань"],
  ["shift_jis", "山田太郎,東京都", "東京都", "大阪府"],
  ["euc-jp", "接続に失敗しました", "失敗", "成功"],
  ["gbk", "张伟,连接失败", "失败", "成功"],
  ["big5", "張偉,連接失敗", "失敗", "成功"],
  ["windows-1253", "Γιώργος,Αθήνα", "Αθήνα", "Πάτρα"],
  ["windows-1255", "דוד,ירושלים", "ירושלים", "חיפה"],
  ["windows-1256", "محمد,القاهرة", "القاهرة", "دبي"],
  ["utf-16le", "Müller,東京都", "東京都", "Köln"],
  ["utf-16be", "Müller,東京都", "東京都", "Köln"],
];

const after = (before, rows) => rows.map(([encoding, ...rest]) => [encoding, before, ...rest]);

// The last count puts the row across the end of the first chunk that is read.
test.each([...after(1, ROWS), ...after(2000, ROWS.slice(0, 1)), ...after(17_476, ROWS.slice(0, 6))])(
  "%s after %i plain lines is read, searched and edited alike",
  async (encoding, before, row, word, replacement) => {
    const text = `${"1,Smith,London\n".repeat(before)}2,${row}\n`;
    const bytes = iconv.encode(text, encoding);
    const { output, call, at } = toolHarness({ "a.csv": bytes, "a.gz": gzipSync(bytes) });
    expect(decodeText(bytes) === text).toBe(true);
    expect(await output("read_file", { path: "a.csv", offset: -1 })).toContain(`2,${row}\n`);
    const found = (path) => `${path}:${before + 1}:2,${row}`;
    expect(await output("grep", { pattern: word })).toContain(`${found("a.csv")}\n${found("a.gz")}`);
    await call("edit_file", { path: "a.csv", old_text: word, new_text: replacement });
    expect(readFileSync(at("a.csv")).equals(iconv.encode(text.replace(word, replacement), encoding))).toBe(true);
  },
);

test.each([
  ["gbk", "数据库连接超时，请检查网络"],
  ["shift_jis", "データベースへの接続に失敗しました"],
  ["utf-8", "数据库连接超时"],
])("a long coloured log in %s is read wherever its sample ends", async (encoding, message) => {
  for (const padding of ["", "x", "xx", "xxx", "xxxxxxxxx", "xxxxxxxxxxxxxxxx"]) {
    const text = `${message}${padding}\n${`\x1b[31m${message.repeat(4)}\x1b[0m\n`.repeat(1000)}`;
    const { output } = toolHarness({ log: iconv.encode(text, encoding) });
    expect(await output("read_file", { path: "log", limit: 1 })).toContain(message);
  }
});

test("an edit changes only its own bytes, even where the encoding is guessed wrongly", async () => {
  for (const encoding of ["shift_jis", "koi8-r", "windows-1250", "macintosh"]) {
    const save = (status) => iconv.encode(`status=${status}\n${"サーバー,Ошибка,Łódź,café\n".repeat(40)}`, encoding);
    const { call, at } = toolHarness({ a: save("down") });
    await call("read_file", { path: "a" });
    const edited = await call("edit_file", { path: "a", old_text: "down", new_text: "up" }).catch((error) => {
      expect(error.message).toContain("would lose them");
    });
    expect(readFileSync(at("a"))).toEqual(save(edited ? "up" : "down"));
  }
});

test("a guessed encoding is named on every page, and by a search that finds nothing", async () => {
  const text = "Müller,Köln\n".repeat(3);
  const { output } = toolHarness({ a: iconv.encode(text, "windows-1252"), b: text, c: iconv.encode(text, "utf-16") });
  for (const offset of [1, 2, -1]) {
    expect(await output("read_file", { path: "a", offset })).toMatch(
      /\n\[Not UTF-8. Read as windows-1252; this encoding is a guess.\]$/,
    );
  }
  for (const path of ["b", "c"]) expect(await output("read_file", { path })).toBe(text);
  expect(await output("grep", { pattern: "absent" })).toBe(
    "No matches.\n[Not UTF-8, so the encoding is a guess: a (windows-1252).]",
  );
});
