import { cpSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { packagePath } from "../../src/base/paths.ts";
import { cluster, scrape } from "../support/cluster.ts";
import { diskOf, recordsOf } from "../support/disk.ts";
import type { Saying } from "../support/platform.ts";
import { answerTo } from "../support/private-messages.ts";
import { hasRedis } from "../support/redis.ts";
import { PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { write } from "../support/tools.ts";

const LIMITS = { limits: { runsPerPersonPerMinute: 1000 } };

/** Gives the model a script in which "search: WORDS" searches, "park" asks to write, and all else is noted. */
function searching({ model, mention }: Awaited<ReturnType<typeof story>>) {
  let found = "";
  model.script(({ last, messages }) => {
    if (messages.at(-1)?.role === "tool") {
      found = last;
      return "Looked.";
    }
    const query = /search: (.*)/.exec(last)?.[1];
    if (query) return { calls: [{ name: "search_threads", args: { query } }] };
    return last.includes("park") ? { calls: [write("a.md")] } : "Noted.";
  });
  /** The request itself is left out of what later searches show. */
  return async (query: string, how?: Saying) => {
    await mention(`search: ${query}`, how).shows("Looked.");
    return found.replaceAll(/^.*search: .*$/gm, "");
  };
}

describe.each(PLATFORMS)("on %s", (platform) => {
  it("the model finds last time's lesson in this channel, and nothing private, deleted or from elsewhere", async () => {
    const world = await story(platform, { config: LIMITS });
    const { chat, mention } = world;
    const search = searching(world);
    const incident = mention("Checkout is failing with 500s.");
    const hidden = [
      mention("Checkout secret of another channel", { channel: 1 }),
      mention("Checkout secret of a DM", { channel: "ben" }),
      ...(platform === "discord"
        ? [
            mention("Checkout secret of a private thread", {
              thread: chat.say("Hi", { mention: false }).id,
              private: true,
            }),
          ]
        : []),
    ];
    const regretted = mention("Checkout regret in a request");
    await Promise.all([incident, regretted, ...hidden].map((thread) => thread.ended()));
    const slip = incident.say("Checkout regret in a remark", { user: "ben", mention: false });
    incident.say("A rollback alone was not enough: flush the cache too.", { user: "ben", mention: false });

    const found = await until(async () => /not enough/.exec(await search("checkout failures"))?.input);
    expect(found).toMatch(/^<data source="tool">/);
    expect(found).toMatch(/\[\d{4}-\d\d-\d\d \d\d:\d\d \S+\] ben: A rollback alone was not enough/);
    expect(found).toMatch(new RegExp(`https://\\S+${incident.root.id.replace(".", "")}`));
    expect(found).toContain("Threadhand: Noted.");
    expect(found).toMatch(/regret in a remark/);
    expect(found).toMatch(/regret in a request/);
    expect(found).not.toContain("secret");

    chat.delete(slip);
    chat.delete(regretted.root);
    await expect.poll(() => search("checkout regret")).not.toContain("regret in");
    expect(await search("flush")).toContain("not enough");
  });
});

it("indexes a store of format 1 in the background, and again after `reindex`", async () => {
  const world = await story("slack", { start: false, config: { retention: "36500d" } });
  const { bot, chat } = world;
  const search = searching(world);
  cpSync(packagePath("test/fixtures/format-1/threadhand.db"), diskOf(bot).file);
  const summaries = () => diskOf(bot).use((store) => recordsOf(store, "index:1:summary:"));
  const startAndCheck = async (starts: number) => {
    await bot.start();
    await until(() => bot.log().split("indexed older threads").length > starts);
    expect(await search("codename")).toMatch(/archives\/C0\d\/p\d+[^#]*The codename is marzipan/);
    expect(await answerTo(chat, "pending")).toMatch(/1 open card.*\n.*release\.txt/);
  };
  await startAndCheck(1);
  expect((await bot.cli("reindex")).stderr).toContain("already running");

  await bot.stop();
  expect((await bot.cli("reindex")).code).toBe(0);
  expect((await summaries()).size).toBe(0);
  await startAndCheck(2);
});

it("retention takes a thread out of the index", async () => {
  const world = await story("slack");
  const { bot, mention } = world;
  const search = searching(world);
  await mention("The codename is marzipan.").ended();
  const stored = () => diskOf(bot).use(async (store) => JSON.stringify([...(await recordsOf(store, "index:"))]));
  const session = await until(async () => /summary:(\w+)/.exec(await stored())?.[1]);
  bot.configure({ retention: "1s" });
  await bot.restart();
  await expect.poll(stored).not.toContain(session);
  expect(await search("codename")).toContain("No earlier thread");
});

it.skipIf(!hasRedis)("in a cluster, what was stored while no worker lived is indexed by the next", async () => {
  const world = await cluster("slack");
  const { chat, mention, add } = world;
  const search = searching(world);
  const [gateway, worker] = await Promise.all([add("gateway"), add("worker")]);
  const [incident, parked] = [mention("Checkout is failing."), mention("park this")];
  await Promise.all([incident.ended(), parked.card("Approve")]);
  expect(await answerTo(chat, "pending")).toContain("1 open card");
  await worker.kill();
  incident.say("A rollback alone was not enough.", { user: "ben", mention: false });
  await parked.click("Deny");
  await expect.poll(async () => (await scrape(gateway.url))['open_cards{kind="approval"}']).toBe(0);

  const next = await add("worker");
  await parked.ended();
  await expect.poll(() => search("rollback")).toContain("not enough");
  expect(Object.keys(await scrape(next.url)).join()).not.toContain("open_cards");
});
