import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { Entry } from "../../../src/agent/log/events.ts";
import { formatOf } from "../../../src/agent/log/format.ts";
import { packagePath } from "../../../src/base/paths.ts";
import { outlineOf } from "../outline.ts";

// Each pair of files was written by the release of its format. The first has a member, a runbook with a Retry, a
// compaction, a crash and a stop. The second has a gate, a side run, a withdrawn card, a form, a remote task and a follow-up.
describe.each([1, 2])("a log of format %i", (format) => {
  const read = (name: string) => readFileSync(packagePath(`test/fixtures/format-${format}/${name}`), "utf8");
  const entries = read("golden-log.jsonl")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const { session, outlines } = JSON.parse(read("golden-state.json"));

  it.each(outlines)("folds its first $length entries to what its own release did", ({ length, ...outline }) => {
    expect(outlineOf(session, entries.slice(0, length))).toEqual(outline);
  });

  it("loses no field, and each entry would still be written in the same format", () => {
    for (const { v, ...entry } of entries) {
      expect(Entry.parse(entry)).toEqual(entry);
      expect(formatOf(Entry.parse(entry))).toBe(v);
    }
  });
});
