import { ChannelType, PermissionFlagsBits } from "discord.js";
import { expect, test } from "vitest";
import { DiscordSettings } from "../../../src/adapters/discord/settings.ts";
import { checkDiscordToken, diagnoseDiscord, discordInviteLink } from "../../../src/adapters/discord/setup.ts";
import { BOT, BOT_ROLE, CHANNELS, FORUM, GROUP, GUILD } from "../../support/discord/guild.ts";
import { startServer } from "./harness.ts";

test("a bot that was invited with the link passes, and the link asks for no more than is checked", async () => {
  const discord = await startServer();
  const asked = BigInt(new URL(discordInviteLink(BOT)).searchParams.get("permissions"));
  expect(asked).toBe(discord.botPermissions);
  expect((await diagnoseDiscord(discord.config)).map(({ status }) => status)).toEqual(["ok", "ok", "ok", "ok"]);
});

test("a missing intent and missing permissions are named with their fixes", async () => {
  const discord = await startServer();
  discord.contentIntent = false;
  discord.botPermissions &= ~(PermissionFlagsBits.AttachFiles | PermissionFlagsBits.SendMessagesInThreads);
  expect(await diagnoseDiscord(discord.config)).toMatchObject([
    { status: "ok" },
    { status: "fail", fix: expect.stringContaining("Message Content Intent") },
    { status: "ok" },
    {
      detail: "In Ops, the bot lacks Send Messages in Threads, Attach Files.",
      fix: `Invite it again: ${discordInviteLink(BOT)}`,
    },
  ]);
});

test("a token is checked as it was pasted", async () => {
  const { token, apiUrl } = (await startServer()).config;
  expect(await checkDiscordToken(` Bot ${token}\r\n`, apiUrl)).toMatchObject({ status: "ok", applicationId: BOT });
  for (const wrong of ["nope", "", "two words"]) {
    expect(await checkDiscordToken(wrong, apiUrl)).toMatchObject({
      status: "fail",
      fix: expect.stringContaining("Reset"),
    });
  }
});

test("the address may be given with its version", () => {
  expect(DiscordSettings.parse({ token: "t", apiUrl: "https://discord.com/api/v10/" }).apiUrl).toBe(
    "https://discord.com/api",
  );
});

const problems = async (discord, settings = {}, configured = []) =>
  (await diagnoseDiscord({ ...discord.config, ...settings }, configured))
    .filter(({ status }) => status !== "ok")
    .map(({ status, detail, fix }) => `${status} ${detail} ${fix}`);

test("Public Bot, and servers that are ignored, absent or not yet settled, are named", async () => {
  const discord = await startServer();
  const { id } = discord.join();
  expect(await problems(discord)).toEqual([expect.stringMatching(/^warn .*Ops.*Elsewhere.*discord.servers/)]);
  discord.publicBot = true;
  expect(await problems(discord, { servers: [GUILD, "77"] })).toEqual([
    expect.stringMatching(/^warn Public Bot is on.*Install Link/),
    expect.stringMatching(/^warn The bot is not in the server 77/),
    expect.stringMatching(`^warn .*Elsewhere.*ignores it.*"${id}"`),
  ]);
  expect(await problems(discord, { servers: ["77"] })).toContainEqual(expect.stringMatching(/^fail .*77/));
});

test("a channel's overrides count in Discord's order, and by what its kind of channel needs", async () => {
  const discord = await startServer();
  const { CreatePublicThreads: threads, ViewChannel: view, Connect: connect } = PermissionFlagsBits;
  const override = (id, deny, allow = 0n) => ({ id, type: Number(id === BOT), deny: `${deny}`, allow: `${allow}` });
  discord.botPermissions &= ~connect;
  const overrides = [
    [override(GUILD, threads)],
    [override(BOT_ROLE, 0n, threads), override(GUILD, threads)],
    [override(BOT, threads), override(BOT_ROLE, 0n, threads)],
    [override(GUILD, view | threads)],
    [override(GROUP, threads)],
  ];
  for (const [at, each] of overrides.entries()) discord.getChannel(CHANNELS[at]).permission_overwrites = each;
  discord.getChannel(FORUM).permission_overwrites = overrides[0];
  discord.getChannel(CHANNELS[5]).type = ChannelType.GuildVoice;
  const [finding, ...others] = await problems(discord);
  expect([others, finding.match(/#[\w-]+: (Create Public Threads|Connect)/g)]).toEqual([
    [],
    ["#channel-0: Create Public Threads", "#channel-2: Create Public Threads", "#channel-5: Connect"],
  ]);
});

test("ids in the config that name nothing usable are found", async () => {
  const discord = await startServer();
  const other = discord.join();
  const thread = discord.startThread(discord.nextId(), CHANNELS[0], "thread").id;
  discord.getChannel(CHANNELS[1]).permission_overwrites = [
    { id: BOT, type: 1, allow: "0", deny: `${PermissionFlagsBits.ViewChannel}` },
  ];
  const people = [discord.users.ana, discord.group, "discord:404", other.role];
  const channels = [CHANNELS[0], "404", other.rawChannel.id, thread, FORUM, CHANNELS[1]];
  const configured = [
    ...people.map((id) => ({ id, key: "defaults.approvers", kind: "people" })),
    ...channels.map((id) => ({ id: `discord:${id}`, key: "triggers.alerts.channel", kind: "trigger" })),
    { id: `discord:${FORUM}`, key: "channels", kind: "channel" },
  ];
  const failures = (await problems(discord, { servers: [GUILD] }, configured)).filter((line) => /^fail/.test(line));
  expect(failures).toEqual(
    [
      "discord:404 in `defaults.approvers` is neither",
      `${other.role} in \`defaults.approvers\` is neither`,
      "discord:404 in `triggers.alerts.channel` is no channel",
      `${other.channel} in \`triggers.alerts.channel\` is no channel`,
      `is a thread. Name its channel, ${discord.channels[0]}`,
      "is a forum",
      "lacks View Channel",
    ].map((words) => expect.stringContaining(words)),
  );
});
