import { PermissionFlagsBits } from "discord.js";
import { expect, test } from "vitest";
import { DiscordSettings } from "../../src/adapters/discord/settings.ts";
import { checkDiscordToken, diagnoseDiscord, discordInviteLink } from "../../src/adapters/discord/setup.ts";
import { BOT } from "../support/discord/guild.ts";
import { farEnd } from "./harness.ts";

test("a bot that was invited with the link passes, and the link asks for no more than is checked", async () => {
  const discord = await farEnd();
  const asked = BigInt(new URL(discordInviteLink(BOT)).searchParams.get("permissions"));
  expect(asked).toBe(discord.botPermissions);
  expect((await diagnoseDiscord(discord.config)).map(({ status }) => status)).toEqual(["ok", "ok", "ok", "ok"]);
});

test("a missing intent and missing permissions are named with their fixes", async () => {
  const discord = await farEnd();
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
  const { token, apiUrl } = (await farEnd()).config;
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
