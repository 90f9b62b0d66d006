import { z } from "zod";
import type { Api } from "./api.ts";
import { permissionsUnder } from "./overrides.ts";
import { PermissionFlagsBits as Can, ChannelType, Routes } from "./sdk.ts";
import { Member, Named } from "./wire.ts";

/** All that the bot uses, by the names in Discord's settings. */
const PERMISSIONS = {
  "View Channel": Can.ViewChannel,
  "Send Messages": Can.SendMessages,
  "Send Messages in Threads": Can.SendMessagesInThreads,
  "Create Public Threads": Can.CreatePublicThreads,
  "Read Message History": Can.ReadMessageHistory,
  "Add Reactions": Can.AddReactions,
  "Attach Files": Can.AttachFiles,
  Connect: Can.Connect,
  Speak: Can.Speak,
};
/** Speak is asked for only where voice is configured. */
export const FOR_CHAT = Object.values(PERMISSIONS).reduce((all, bit) => all | bit) & ~Can.Speak;
export const TO_TALK = Can.ViewChannel | Can.Connect | Can.Speak;

const IN_TEXT = FOR_CHAT & ~Can.Connect;
const IN_FORUM = IN_TEXT & ~(Can.SendMessages | Can.CreatePublicThreads);
const IN_VOICE = FOR_CHAT & ~(Can.SendMessagesInThreads | Can.CreatePublicThreads);
const NEEDED: Record<number, bigint> = {
  [ChannelType.GuildText]: IN_TEXT,
  [ChannelType.GuildAnnouncement]: IN_TEXT,
  [ChannelType.GuildForum]: IN_FORUM,
  [ChannelType.GuildMedia]: IN_FORUM,
  [ChannelType.GuildVoice]: IN_VOICE,
  [ChannelType.GuildStageVoice]: IN_VOICE,
};

const Bits = z.coerce.bigint();
const Roles = z.array(z.object({ id: z.string(), permissions: Bits, mentionable: z.boolean().optional() }));
const Override = z.object({ id: z.string(), allow: Bits, deny: Bits });
const Channels = z.array(Named.extend({ type: z.number(), permission_overwrites: z.array(Override).default([]) }));

/** What the bot lacks in one server. */
export interface Survey extends Named {
  roles: string[];
  /** The roles that its mentions do not notify. */
  silentRoles: string[];
  /** The permissions of a text channel, and those of a call if voice is configured, that its roles do not give it. */
  missing: string[];
  channels: (Named & { type: number; missing: string[] })[];
}

export const namesOf = (bits: bigint): string[] =>
  Object.entries(PERMISSIONS).flatMap(([name, bit]) => (bits & bit ? name : []));

export async function survey(api: Api, server: Named, bot: string, voice: boolean): Promise<Survey> {
  const [member, roles, channels] = await Promise.all([
    api.read(Member, "GET", Routes.guildMember(server.id, bot)),
    api.read(Roles, "GET", Routes.guildRoles(server.id)),
    api.read(Channels, "GET", Routes.guildChannels(server.id)),
  ]);
  const held = roles
    .filter(({ id }) => id === server.id || member.roles.includes(id))
    .reduce((all, { permissions }) => all | permissions, 0n);

  const holder = { id: bot, server: server.id, roles: member.roles, held };
  const missing = (needed: bigint, overrides: z.infer<typeof Override>[]) =>
    namesOf(needed & ~permissionsUnder(overrides, holder));
  const toTalk = voice ? TO_TALK : 0n;

  return {
    ...server,
    roles: roles.map(({ id }) => id),
    silentRoles:
      held & (Can.MentionEveryone | Can.Administrator)
        ? []
        : roles.filter(({ id, mentionable }) => mentionable === false && id !== server.id).map(({ id }) => id),
    missing: missing(IN_TEXT | toTalk, []),
    channels: channels.map(({ id, name, type, permission_overwrites }) => ({
      id,
      name,
      type,
      missing: missing((NEEDED[type] ?? 0n) | (type === ChannelType.GuildVoice ? toTalk : 0n), permission_overwrites),
    })),
  };
}
