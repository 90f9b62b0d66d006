import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { Entry } from "../../../src/agent/log/events.ts";
import { timelineTool } from "../../../src/agent/tools/timeline.ts";
import { packagePath } from "../../../src/base/paths.ts";

const read = (name: string) => readFileSync(packagePath(`test/fixtures/format-1/${name}`), "utf8");
const { session } = JSON.parse(read("golden-state.json"));
const golden = read("golden-log.jsonl")
  .trim()
  .split("\n")
  .map((line) => Entry.parse(JSON.parse(line)));

const toolOver = (entries: Entry[]) =>
  timelineTool(async function* () {
    yield* entries;
  });
const linesOf = ({ output }) => output.split("\n").slice(1);

it("gives each line of a thread of format 1 once, in pages that fit", async () => {
  const tool = toolOver(golden);
  const whole = await tool.run({}, { session, outputChars: 1e6 });
  expect(whole.output).toMatch(/started the runbook.*ended with outcome unknown/s);
  const paged: string[] = [];
  for (let offset: string | undefined = "0"; offset; ) {
    const page = await tool.run({ offset: Number(offset) }, { session, outputChars: 1000 });
    expect(page.output.length).toBeLessThanOrEqual(1000);
    paged.push(...linesOf(page));
    offset = page.note?.match(/offset (\d+)/)[1];
  }
  expect([paged, whole.output.length > 3000]).toEqual([linesOf(whole), true]);
  await expect(tool.run({ offset: paged.length }, { session, outputChars: 1000 })).rejects.toThrow("has only");
});

it("leaves out the words of a request that was deleted", async () => {
  const actor = { id: "slack:U1", name: "ana" };
  const inputs = [
    { type: "job", id: "a", actor, job: { type: "message", text: "my password", files: [] } },
    { type: "deletion", id: "b", actor, job: "a" },
  ];
  const tool = toolOver(inputs.map((input) => Entry.parse({ at: 0, writer: "gateway", inputs: [input] })));
  expect(linesOf(await tool.run({}, { session, outputChars: 1000 }))).toEqual([
    "1970-01-01 00:00:00 A request came, and was deleted later",
  ]);
});
