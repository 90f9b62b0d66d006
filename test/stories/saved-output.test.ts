import { expect, it } from "vitest";
import { callsThenSays, story } from "../support/story.ts";
import { shell } from "../support/tools.ts";

it("keeps the saved output of an approved read from other threads", async () => {
  const config = { defaults: { ask: ["read_file(pay.csv)"] } };
  const { model, mention } = await story("slack", { config });
  model.script(callsThenSays([shell("seq -f marker%g 20000 > pay.csv"), shell("cat pay.csv")]));
  const first = mention("Show the pay.");
  await first.click("Approve", "ben");
  await first.shows("Approved by ben");
  await first.click("Approve", "ben");
  await first.shows("Done.");
  const [, path] = /The whole is in (\S+);/.exec(model.requests.at(-1).results.join());

  const search = { name: "grep", args: { pattern: "marker", path: "tool-output" } };
  model.script(callsThenSays([search]));
  await mention("Look around.").shows("Done.");
  expect(model.requests.at(-1).results.join()).toContain("No matches.\n[Skipped 1 file that may hold secrets");
  model.script(callsThenSays([{ name: "read_file", args: { path } }]));
  await mention("Read it.").shows("may hold secrets");
});
