import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { decodeText, encodingOf } from "../../src/base/decode.ts";

const CUSTOMERS = "Müller;Köln;Größe 12 €\n".repeat(40);

test.each([
  ["windows-1252", `Kunden\n———————\n${CUSTOMERS}`],
  ["windows-1252", `${CUSTOMERS}Test: äöü ÄÖÜ ß\n`],
  ["windows-1252", `${CUSTOMERS}password: ••••••••\n`],
  ["windows-1252", "Müller\x01Köln\x01Größe 12\n"],
  ["windows-1252", "temp 21°C\nload 3\n".repeat(20)],
  ["windows-1252", "café\n"],
  ["gbk", "2026-01-01 ERROR 连接失败 host=db1\n".repeat(40)],
  ["gbk", "1,Zhang,男,是\n2,Li,女,否\n".repeat(40)],
  ["gbk", "姓名,状态\n张伟,连接失败\n"],
  ["shift_jis", "氏名,住所\n山田太郎,東京都\n"],
  ["shift_jis", "ERROR サーバーに接続できません\n".repeat(40)],
])("reads %s: %#", (encoding, text) => {
  expect(decodeText(iconv.encode(text, encoding))).toBe(text);
});

test.each(["utf-16le", "utf-16be"])("believes the byte order mark of %s", (encoding) => {
  expect(decodeText(iconv.encode("\ufeff東京都", encoding))).toBe("東京都");
});

const LOG = Buffer.from("接続に失敗しました Köln\n".repeat(40));

test.each([
  ["begins inside a character", LOG.subarray(1)],
  ["ends inside a character", LOG.subarray(0, -4)],
  ["does both", LOG.subarray(2, -4)],
  ["has a line that was cut inside a character", Buffer.concat([LOG.subarray(0, -4), Buffer.from("\n"), LOG])],
  ["has a hole of zeros", Buffer.concat([LOG, Buffer.alloc(4096), LOG])],
])("a UTF-8 log that %s is still UTF-8", (_, bytes) => {
  expect(encodingOf(bytes)).toBe("utf-8");
});
