import { describe, expect, it } from "vitest";
import { scrape } from "../support/cluster.ts";
import { BOT, GUILD } from "../support/discord/guild.ts";
import type { startDiscord } from "../support/discord/server.ts";
import type { Platform, User } from "../support/platform.ts";
import { answerTo } from "../support/private-messages.ts";
import { textOf } from "../support/slack/screen.ts";
import type { SlackServer } from "../support/slack/server.ts";
import { channelId, userId } from "../support/slack/workspace.ts";
import { PLATFORMS, story } from "../support/story.ts";
import { threadOf, until } from "../support/thread.ts";
import { write } from "../support/tools.ts";

type DiscordServer = Awaited<ReturnType<typeof startDiscord>>;

const VIEW_CHANNEL = "1024";

/** Only ana can read channel 2. Call it before the bot starts. */
function makePrivate(chat: Platform): void {
  const id = chat.channels[2].split(":")[1];
  if (chat.name === "slack") {
    const slack = chat as SlackServer;
    slack.channelCache.get(id).is_private = true;
    slack.members.set(id, [userId("ana")]);
  } else {
    (chat as DiscordServer).getChannel(id).permission_overwrites = [
      { id: GUILD, type: 0, allow: "0", deny: VIEW_CHANNEL },
      { id: chat.users.ana.split(":")[1], type: 1, allow: VIEW_CHANNEL, deny: "0" },
    ];
  }
}

/** A bot that asks to write the file that each request names. */
async function parking(platform: Platform["name"], more: (chat: Platform) => object = () => ({})) {
  const world = await story(platform, {
    config({ chat }) {
      makePrivate(chat);
      return { limits: { runsPerPersonPerMinute: 1000 }, ...more(chat) };
    },
  });
  world.model.script(({ last, results }) =>
    results.length ? "Done." : { calls: [write(/\w+\.md/.exec(last)?.[0] ?? "")] },
  );
  const park = async (...asked: Parameters<typeof world.mention>) => {
    const thread = world.mention(...asked);
    await thread.card("Approve");
    return thread;
  };
  return { ...world, park };
}

const filesIn = (text: string) => text.match(/\w+(?=\.md)/g) ?? [];

describe.each(PLATFORMS)("on %s", (platform) => {
  it("/pending lists the open cards that its readers may see, and the gauges count all", async () => {
    const { bot, chat, mention, park } = await parking(platform);
    expect(await answerTo(chat, "pending")).toBe("No card is waiting.");
    const here = await park("here.md");
    await park("public.md", { channel: 1 });
    await park("closed.md", { channel: 2 });
    await park("direct.md", { channel: "ana" });
    const inThread = platform === "discord" ? ["thread"] : [];
    if (platform === "discord") {
      const { id } = chat.say("Hi", { mention: false });
      await park("thread.md", { thread: id, private: true });
      (chat as DiscordServer).getChannel(id).members = [chat.users.ana.split(":")[1]];
    }
    await bot.restart();

    const anas = await answerTo(chat, "pending");
    expect(filesIn(anas)).toEqual(["here", "public", "closed", "direct", ...inThread]);
    expect(anas).toMatch(new RegExp(`here\\.md.*open for \\d+s.*ana.*\\(https://\\S+${here.root.id.replace(".", "")}`));
    expect(filesIn(await answerTo(chat, "pending", "", { user: "ben" }))).toEqual(["here", "public"]);
    expect(filesIn((await mention("/pending").shows("open cards")).text)).toEqual(["here", "public"]);

    const gauges = await scrape(bot.url);
    expect([gauges['open_cards{kind="approval"}'], gauges['open_cards{kind="plan"}']]).toEqual([
      4 + inThread.length,
      0,
    ]);
    expect(gauges['oldest_open_card_seconds{kind="approval"}']).toBeGreaterThan(0);
    await here.click("Approve");
    await here.shows("Approved");
    expect(filesIn(await answerTo(chat, "pending", "", { user: "ben" }))).toEqual(["public"]);
  });
});

it("/pending leaves out another Discord server, even for a member of both", async () => {
  const { bot, chat, park } = await parking("discord");
  const other = (chat as DiscordServer).join();
  bot.configure({ discord: { servers: [GUILD, other.id] } });
  await bot.restart();
  await park("here.md");
  const there = (text: string) =>
    threadOf(
      chat,
      (chat as DiscordServer).post(other.rawChannel, { content: `<@${BOT}> ${text}` }, { author: "dee" }).shown,
    );
  await there("there.md").card("Approve");
  expect(filesIn(await answerTo(chat, "pending", "", { user: "dee" }))).toEqual(["here"]);
  expect(filesIn((await there("/pending").shows("open card")).text)).toEqual(["there"]);
});

it("/pending hides what it cannot check, and shows a DM's card once it is in the approval channel", async () => {
  const { chat, park } = await parking("slack", ({ channels }) => ({ defaults: { approvalChannel: channels[3] } }));
  await park("direct.md", { channel: "dee" });
  await park("closed.md", { channel: 2 });
  await until(() => chat.messages.filter(({ channel, controls }) => channel === 3 && controls.length).length === 2);
  const listed = await answerTo(chat, "pending", "", { user: "ben", channel: 3 });
  expect(listed.match(/\w+\.md.*\[the approval channel\]\(https:\S+\/C03\//g)).toHaveLength(2);
  expect(listed).not.toContain("room-2");

  chat.fail({ on: "lookup", with: "error", containing: "C05", times: 10 });
  const unchecked = await answerTo(chat, "pending", "", { user: "ben", channel: 5 });
  expect([filesIn(unchecked), unchecked]).toEqual([[], expect.stringContaining("could not check")]);
});

it("Slack's App Home shows each person the cards that are theirs, and their channels' spend", async () => {
  const { chat, park } = await parking("slack", ({ channels }) => ({
    channels: { [channels[1]]: { budget: { monthly: 5 } } },
  }));
  const slack = chat as SlackServer;
  await park("dees.md", { channel: 1, user: "dee" });
  await park("closed.md", { channel: 2 });
  await park("direct.md", { channel: "ana" });
  const open = async (user: User) => {
    slack.emit({ type: "app_home_opened", user: userId(user), channel: channelId(user), tab: "home" });
    const [cards = "", spend = ""] = textOf(await until(() => slack.homes.get(user))).split("Spend in your channels");
    const [toDecide, asked] = cards.split("Yours, waiting for others").map(filesIn);
    return { toDecide, asked, spend: spend.match(/^(#room-\d|Direct messages)/gm)?.sort(), text: cards + spend };
  };

  const ana = await open("ana");
  expect(ana).toMatchObject({
    toDecide: ["dees", "closed", "direct"],
    spend: ["#room-1", "#room-2", "Direct messages"],
  });
  expect(ana.text).toMatch(/dees\.md · open for \d+s · asked by dee in #room-1 \(https:/);
  expect(ana.text).toMatch(/#room-1 · \$0\.0\d*[1-9]\d* today · \$0\.\d+ of \$5\.00 this month/);
  expect(await open("ben")).toMatchObject({ toDecide: ["dees"], asked: undefined, spend: ["#room-1"] });
  expect(await open("dee")).toMatchObject({ toDecide: [], asked: ["dees"], spend: ["#room-1"] });
  expect(await open("guest")).toMatchObject({ toDecide: [], asked: undefined, spend: undefined });
});
