import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { packagePath } from "../../src/base/paths.ts";
import { diskOf } from "../support/disk.ts";
import { callsThenSays, story } from "../support/story.ts";
import { threadOf, until } from "../support/thread.ts";

const linesOf = ({ stdout }) =>
  stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** A bot that has not started yet, on a stored format's data, with its two threads on screen. */
async function restored(format: number) {
  const fixture = packagePath(`test/fixtures/format-${format}`);
  // The card was made to last a century; this keeps the finished thread for as long.
  const { bot, chat, model } = await story("slack", { start: false, config: { retention: "36500d" } });
  cpSync(join(fixture, "threadhand.db"), diskOf(bot).file);
  for (const { content, ...placing } of JSON.parse(readFileSync(join(fixture, "slack.json"), "utf8"))) {
    chat.publish(placing, content, false);
  }
  const [finished, parked] = chat.messages.filter(({ thread }) => !thread).map((root) => threadOf(chat, root));
  return { bot, chat, model, finished, parked };
}

it("opens a store of format 1: its card works, its thread goes on, and its ledger and audit trail are whole", async () => {
  const { bot, model, finished, parked } = await restored(1);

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

it("opens a store of format 2: its sign-off keeps its approver, and its freeze, index and history hold", async () => {
  const { bot, chat, model, finished, parked } = await restored(2);
  expect(linesOf(await bot.cli("cost", "2025-02", "--json"))).toHaveLength(13);
  const [status] = linesOf(await bot.cli("status", "--json"));
  expect(JSON.stringify(status)).toMatch(/the audit/);

  const onScreen = finished.messages().map(({ text }) => text);
  await bot.start();
  await parked.click("Sign off", "ana");
  await until(() => chat.messages.find(({ privateTo, text }) => privateTo && text.includes("not allowed")));
  await parked.click("Sign off", "ben");
  await parked.shows("Signed off by ben");
  await parked.ended();
  expect(model.requests.at(-1).prompt).toContain("Announce it.");

  model.script(callsThenSays([{ name: "search_threads", args: { query: "nougat" } }], "Found."));
  await threadOf(chat, chat.say("What was the codename?")).shows("Found.");
  expect(model.requests.at(-1).last).toContain("The codename is nougat.");
  expect(finished.messages().map(({ text }) => text)).toEqual(onScreen);

  model.script(() => "It is nougat.");
  finished.say("And again?");
  await finished.shows("It is nougat.");
  expect(model.requests.at(-1).results.join()).toMatch(/deployed.*Paid\./s);
  await bot.stop();
  expect((await bot.cli("audit", "verify")).code).toBe(0);
});
