import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { Entry } from "../../../src/agent/log/events.ts";
import { formatOf } from "../../../src/agent/log/format.ts";
import { packagePath } from "../../../src/base/paths.ts";
import { outlineOf } from "../outline.ts";

const read = (name: string) => readFileSync(packagePath(`test/fixtures/format-1/${name}`), "utf8");
const entries = read("golden-log.jsonl")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
// Both files were written by the release of format 1: a member, a runbook with a Retry, a compaction, a crash and a stop.
const { session, outlines } = JSON.parse(read("golden-state.json"));

it.each(outlines)("folds $length entries of format 1 to what their own release did", ({ length, ...outline }) => {
  expect(outlineOf(session, entries.slice(0, length))).toEqual(outline);
});

it("drops no field of format 1, and would still write each of its entries as format 1", () => {
  for (const { v, ...entry } of entries) {
    expect(Entry.parse(entry)).toEqual(entry);
    expect(formatOf(Entry.parse(entry))).toBe(v);
  }
});
