import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { packagePath } from "../../src/base/paths.ts";
import { diskOf } from "../support/disk.ts";
import { story } from "../support/story.ts";
import { threadOf } from "../support/thread.ts";

const linesOf = ({ stdout }) =>
  stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

it("opens a store of format 1: its card works, its thread goes on, and its ledger and audit trail are whole", async () => {
  const fixture = packagePath("test/fixtures/format-1");
  // The card was made to last a century; this keeps the finished thread for as long.
  const { bot, chat, model } = await story("slack", { start: false, config: { retention: "36500d" } });
  cpSync(join(fixture, "threadhand.db"), diskOf(bot).file);
  for (const { content, ...placing } of JSON.parse(readFileSync(join(fixture, "slack.json"), "utf8"))) {
    chat.publish(placing, content, false);
  }
  const [finished, parked] = chat.messages.filter(({ thread }) => !thread).map((root) => threadOf(chat, root));

  const rows = linesOf(await bot.cli("cost", "2025-01", "--json"));
  expect(rows).toMatchObject([{ usd: 0.0006 }, { usd: 0.0006 }, { usd: 0.0006 }]);
  expect((await bot.cli("audit", "verify")).code).toBe(0);

  const onScreen = parked.messages();
  await bot.start();
  model.script(() => "Written.");
  await parked.click("Approve", "ben");
  await parked.shows(/Written\.\s+test-model.*\$0\.0012/);
  await parked.shows("Approved by ben");
  // The card is settled where it was, and the reply, which had not been posted yet, is the one new message.
  expect(parked.messages()).toEqual([...onScreen, await parked.ended()]);
  expect(bot.file("release.txt")).toBe("v1.2.3\n");
  expect(model.requests).toHaveLength(1);

  model.script(() => "It is marzipan.");
  finished.say("What is the codename?");
  expect((await finished.ended(2)).text).toContain("It is marzipan.");
  expect(model.requests[1].prompt).toContain("The codename is marzipan.");
  expect(model.requests[1].results).toHaveLength(1);
  expect(bot.file("codename.txt")).toBeUndefined();

  await bot.stop();
  const calls = linesOf(await bot.cli("audit", "--json")).filter(({ kind }) => kind === "tool");
  expect(calls.map((call) => JSON.stringify(call).match(/\w+\.txt/)?.[0])).toEqual(["codename.txt", "release.txt"]);
  expect((await bot.cli("audit", "verify")).code).toBe(0);
});
