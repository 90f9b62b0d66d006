import { existsSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { packagePath } from "../../src/base/paths.ts";
import { diskOf, recordsOf } from "../support/disk.ts";
import { callsThenSays, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { write } from "../support/tools.ts";

const PAGE = readFileSync(packagePath("docs/architecture.md"), "utf8");

it("writes the log that docs/architecture.md annotates", async () => {
  const { bot, model, mention } = await story("slack");
  const stored = async (): Promise<string[]> => {
    const entries = [...(await diskOf(bot).use((store) => recordsOf(store, "log:")))];
    return entries
      .map(([key, { inputs, events }]) => [Number(key.split(":")[2]), (inputs ?? events).map(({ type }) => type)])
      .sort(([a], [b]) => a - b)
      .map(([slot, types]) => `${slot} ${types.join(" ")}`);
  };
  const reaches = (type: string) => until(async () => (await stored()).at(-1)?.endsWith(type));
  model.script(callsThenSays([write("a.md")]));
  const thread = mention("Make a note.");
  await reaches("run.parked");
  await thread.click("Approve", "ben");
  await reaches("run.ended");

  const rows = PAGE.matchAll(/^\| (\d+) \| \w+ \| (`[\w.`, ]+`)/gm);
  expect(await stored()).toEqual([...rows].map(([, slot, types]) => `${slot} ${types.replace(/[`,]/g, "")}`));
});

it("has every file and folder that docs/architecture.md names", () => {
  const named = PAGE.match(/(?<=`)[\w/-]+(\.ts|\/)(?=`)/g) ?? [];
  expect(named.length).toBeGreaterThan(40);
  expect(named.filter((path) => !existsSync(packagePath(`src/${path}`)))).toEqual([]);
});
