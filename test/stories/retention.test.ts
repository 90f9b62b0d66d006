import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { story } from "../support/story.ts";

async function keysOf(store, prefix) {
  const keys = [];
  for await (const key of store.keys(prefix)) keys.push(key);
  return keys;
}

it("removes records of budget warnings once their run or period is over", async () => {
  const { bot, model, mention } = await story("slack", { config: { defaults: { budget: { perRun: 1, monthly: 1 } } } });
  model.script(() => ({ text: "Done.", usage: { input: 290_000 } }));
  await mention("Go.").shows("this run's budget");
  const at = Date.now() - 40 * 86_400_000;
  for (const scope of ["bot 2020-01", "bot 2020-01-05", "run t r"])
    await bot.app.store.set(`ledger-warned:${scope}`, { v: 1, at });
  expect(await keysOf(bot.app.store, "ledger-warned:")).toHaveLength(5);

  bot.configure({ retention: "1s" });
  await bot.restart();
  await expect.poll(() => keysOf(bot.app.store, "ledger-warned:")).toEqual([expect.stringMatching(/:channel /)]);
});

it("removes an idle thread and its files, but not a parked one, the ledger or the audit trail", async () => {
  const { bot, model, mention } = await story("slack");
  model.script(({ prompt, results }) => {
    if (results.length) return "Done.";
    return { calls: [{ name: "shell", args: { command: prompt.includes("park") ? "touch later" : "ls" } }] };
  });
  const idle = mention("The codename is marzipan.", { files: [{ name: "a.log", content: "x" }] });
  await idle.ended();
  const [session] = readdirSync(join(bot.folder, "work/attachments"));
  const parked = mention("park this");
  await parked.card("Approve");

  bot.configure({ retention: "1s" });
  await bot.restart();
  await expect.poll(() => readdirSync(join(bot.folder, "work/attachments"))).toEqual([]);
  await expect.poll(async () => (await keysOf(bot.app.store, "")).filter((key) => key.includes(session))).toEqual([]);
  await expect
    .poll(async () => JSON.stringify(await bot.app.store.getMany(await keysOf(bot.app.store, "msg:"))))
    .not.toContain(session);

  expect((await bot.cli("cost", "--json")).stdout.trim().split("\n")).toHaveLength(3);
  expect((await bot.cli("audit", "--json")).stdout).toContain('"ls"');
  expect((await bot.cli("audit", "verify")).code).toBe(0);
  await parked.click("Approve");
  await parked.shows("Done.");
  expect(bot.file("later")).toBe("");

  model.script(() => "Afresh.");
  idle.say("Hello again");
  await idle.shows("Afresh.");
  expect(model.requests.at(-1).results).toEqual([]);
});
