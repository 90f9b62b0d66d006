import { expect, it } from "vitest";
import { callsThenSays, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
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

it("survives a batch of unasked greps whose output is several times its heap", async () => {
  const [heapMb, lines] = [96, 100_000];
  const files = { "work/app.log": `ERROR ${"disk full ".repeat(20)}\n`.repeat(lines) };
  const { bot, model, mention } = await story("slack", { files, start: false });
  const running = bot.spawn(["start"], { NODE_OPTIONS: `--max-old-space-size=${heapMb}` });
  await until(() => running.stderr.includes('"msg":"started"'), bot.log);
  const grep = { name: "grep", args: { pattern: "ERROR", path: "app.log" } };
  model.script(callsThenSays([...Array(8).fill(shell("grep ERROR app.log")), ...Array(8).fill(grep)]));

  const reply = await Promise.race([mention("Find the errors.").ended(), running.exited]);
  expect(reply?.text, running.stderr).toBeDefined();
  expect(model.requests[1].results).toEqual([
    ...Array(8).fill(expect.stringContaining("The whole is in")),
    ...Array(8).fill(expect.stringContaining("of 100,000 matching lines")),
  ]);
});
