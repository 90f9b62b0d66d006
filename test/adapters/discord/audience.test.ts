import { PermissionFlagsBits } from "discord.js";
import { expect, test } from "vitest";
import { diagnoseDiscord } from "../../../src/adapters/discord/setup.ts";
import { BOT, CHANNELS, GROUP, GUILD, PRIVATE_THREAD, USERS } from "../../support/discord/guild.ts";
import { connect, startServer } from "./harness.ts";

const VIEW = `${PermissionFlagsBits.ViewChannel}`;

test("who can see a channel follows its overrides as they change, and a private thread its members", async () => {
  const { discord, adapter } = await connect();
  const [channel, other] = discord.channels;
  const seeing = async (target) => {
    const names = ["ana", "ben", "dee", "guest"];
    const answers = await Promise.all(names.map((name) => adapter.canSee(discord.users[name], target)));
    return names.filter((_, at) => answers[at]);
  };
  expect(await seeing({ channel })).toEqual(["ana", "ben", "dee"]);

  const permission_overwrites = [
    { id: GUILD, type: 0, allow: "0", deny: VIEW },
    { id: GROUP, type: 0, allow: VIEW, deny: "0" },
    { id: USERS.ben, type: 1, allow: "0", deny: VIEW },
  ];
  discord.gateway.dispatch("CHANNEL_UPDATE", {
    ...discord.getChannel(CHANNELS[0]),
    topic: "INC-7",
    permission_overwrites,
  });
  await expect
    .poll(() => adapter.channelFacts(channel))
    .toEqual({ name: "channel-0", topic: "INC-7", visibility: "private", communities: [GUILD] });
  expect(await seeing({ channel })).toEqual(["ana"]);

  const fields = { type: PRIVATE_THREAD, members: [USERS.dee] };
  const { id: thread } = discord.startThread(discord.nextId(), CHANNELS[1], "hidden", false, fields);
  expect(await seeing({ channel: other, thread })).toEqual(["dee"]);
});

test("the links to a thread, its root and a reply all lead back to it", async () => {
  const { discord, adapter, thread } = await connect();
  const place = await thread();
  const reply = discord.say("A reply.", { thread: place.thread, deliver: false }).id;
  const links = [undefined, place.thread, reply].map((message) => adapter.linkTo(place, message));
  const server = `https://discord.com/channels/${GUILD}`;
  expect(links).toEqual([
    `${server}/${place.thread}`,
    `${server}/${CHANNELS[0]}/${place.thread}`,
    `${server}/${place.thread}/${reply}`,
  ]);
  for (const link of links) expect(await adapter.threadAt(link)).toEqual(place);
});

test("doctor refuses a person or the bot itself as a trigger's sender, and says that it cannot check a webhook", async () => {
  const discord = await startServer();
  const senders = [USERS.otherbot, USERS.ana, BOT, "777"].map((id) => ({ id: `discord:${id}`, key: "k", kind: "bot" }));
  const findings = (await diagnoseDiscord(discord.config, senders)).filter(({ check }) => check === "Discord ids");
  expect(findings.map(({ status, detail }) => `${status}: ${detail}`)).toEqual(
    [/^fail.*a person/, /^fail.*itself/, /^warn.*777.*webhook/].map((pattern) => expect.stringMatching(pattern)),
  );
});
