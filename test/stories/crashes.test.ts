import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { diskOf } from "../support/disk.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { deploy, deployTool, shell, UNTIL_GO, write } from "../support/tools.ts";

/** A deploy that counts its runs, notes its process and holds until the story writes the file `go`. */
async function deploying(platform, config = {}) {
  const world = await story(platform, {
    process: true,
    config: ({ folder }) => ({ tools: deployTool(folder, {}, `echo $$ > pid; ${UNTIL_GO}`), ...config }),
  });
  const { bot, model, mention } = world;
  model.script(callsThenSays([deploy()]));
  const thread = mention("Deploy the API.");
  await thread.click("Approve");
  await until(() => bot.file("began") !== undefined);
  const pid = Number(bot.file("pid"));
  onTestFinished(() => void (isAlive(pid) && process.kill(pid)));
  return { ...world, thread, pid };
}

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

describe.each(PLATFORMS)("after kill -9 on %s", (platform) => {
  it("never runs a started tool again, and tells the thread and the model that its outcome is unknown", async () => {
    const { bot, model, thread } = await deploying(platform);
    await bot.restart();

    await thread.ended();
    expect(thread.text()).toContain("outcome unknown");
    expect(model.requests.at(-1).results).toEqual([expect.stringMatching(/^Outcome unknown.*Check the real state/)]);
    expect(bot.file("deploys.log")).toBe("api\n");
    expect(thread.controls()).toEqual([]);
    expect((await bot.cli("audit", "--json")).stdout).toContain('"unknown"');
  });

  it("asks the model again, repairs the half-written reply and runs what was queued", async () => {
    const { bot, model, mention } = await story(platform, { process: true });
    model.script(({ last }) => {
      if (model.requests.length === 1) return { text: "The disk is ne", end: "hang" };
      return last.includes("the load") ? "The load is low." : "The disk is nearly full.";
    });
    const thread = mention("How is the disk?");
    await thread.shows("The disk is");
    thread.say("And the load?", { user: "ben" });
    await thread.shows("Queued");
    await bot.restart();

    await thread.ended(2);
    expect(thread.messages().map(({ text }) => text)).toEqual([
      expect.stringMatching(/^The disk is nearly full\.\s+test-model.*~\$/),
      expect.stringMatching(/^The load is low\.\s+test-model/),
    ]);
    expect(model.requests).toHaveLength(3);
  });
});

it("fails a run that brings the bot down three times, and the thread works afterwards", async () => {
  const { bot, model, mention } = await story("slack", { process: true });
  model.script(({ last }) => (last.includes("Hello") ? "Hello again." : { end: "hang" }));
  const thread = mention("This one is poison.");
  for (const calls of [1, 2, 3]) {
    await until(() => model.requests.length === calls);
    await bot.restart();
  }
  await thread.shows("went down 3 times");
  expect(model.requests).toHaveLength(3);

  thread.say("Hello?");
  await thread.shows("Hello again.");
});

describe("on SIGTERM", () => {
  it.each(PLATFORMS)("on %s, lets a tool finish, starts nothing, exits 0 and goes on later", async (platform) => {
    const { bot, model, mention, thread } = await deploying(platform, { shutdownGrace: "60s" });
    const exited = bot.stop("SIGTERM");
    await until(() => bot.log().includes('"stopping"'));
    const late = mention("Deploy it again.");
    bot.write("go", "");
    expect(await exited).toBe(0);
    expect(model.requests).toHaveLength(1);

    await bot.start();
    await thread.ended();
    expect(thread.text()).toMatch(/✓.*deploy/);
    await late.card("Approve");
    expect(bot.file("deploys.log")).toBe("api\n");
  });

  it("ends a tool that outlasts the grace, exits 0 and does not run it again", async () => {
    const { bot, model, thread, pid } = await deploying("slack");
    expect(await bot.stop("SIGTERM")).toBe(0);
    await until(() => !isAlive(pid));

    await bot.start();
    await thread.ended();
    expect(thread.text()).toContain("outcome unknown");
    expect(model.requests.at(-1).results).toHaveLength(1);
    expect(bot.file("deploys.log")).toBe("api\n");
  });
});

it("refuses a second bot on the same store, but not a restart over the dead one's lock", async () => {
  const { bot, chat, mention } = await story("slack", { process: true });
  const second = await bot.cli("start");
  expect(second.code).not.toBe(0);
  expect(second.stderr).toMatch(/already running[\s\S]*Stop it first/);
  expect(chat.connections).toBe(1);

  await bot.restart();
  await mention("Hello").ended();
});

it("exits with the fix when Discord closes the connection for good", async () => {
  const { bot, chat } = await story("discord", { process: true });
  chat.gateway.drop(4014);
  expect(await bot.process.exited).toBeGreaterThan(0);
  expect(bot.log()).toContain("Turn on Message Content Intent");
  expect(chat.gateway.attempts.sockets).toBe(1);
});

it("refuses to start on the store of a newer release, and leaves it as it was", async () => {
  const { bot, mention } = await story("slack");
  await mention("Hello").ended();
  await bot.stop();
  const disk = diskOf(bot);
  disk.sql("PRAGMA user_version = 2; PRAGMA wal_checkpoint(TRUNCATE)");
  const before = readFileSync(disk.file);

  const { code, stderr } = await bot.cli("start");
  expect(code).not.toBe(0);
  expect(stderr).toMatch(/has format 2[\s\S]*Upgrade Threadhand/);
  expect(readFileSync(disk.file).equals(before)).toBe(true);
});

it.each(PLATFORMS)("on %s, restores a backup of a running bot, and its parked card works", async (platform) => {
  const { bot, model, mention } = await story(platform, {
    process: true,
    config: { defaults: { workspace: undefined } },
  });
  model.script(({ prompt, results }) => {
    if (results.length) return `It said: ${results[0]}`;
    if (prompt.includes("Wait")) return { text: "Thinking it over", end: "hang" };
    return { calls: [prompt.includes("Keep") ? write("note.txt", "marzipan") : shell("tee copy.txt < note.txt")] };
  });
  const noted = mention("Keep a note.");
  await noted.click("Approve");
  await noted.ended();
  const parked = mention("Copy the note.");
  await parked.card("Approve");
  const streaming = mention("Wait a little.");
  await streaming.shows("Thinking");

  expect((await bot.cli("backup", "copy")).code).toBe(0);
  await bot.stop();
  rmSync(diskOf(bot).dataDir, { recursive: true });
  renameSync(join(bot.folder, "copy"), diskOf(bot).dataDir);
  model.script(({ results }) => `It said: ${results[0] ?? "nothing"}`);
  await bot.start();

  await streaming.shows("It said: nothing");
  await parked.click("Approve");
  await parked.shows(/It said:[\s\S]*marzipan/);
  expect((await bot.cli("audit", "verify")).code).toBe(0);
});
