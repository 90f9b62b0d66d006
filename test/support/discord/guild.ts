import { PermissionFlagsBits as Can } from "discord.js";
import type { User } from "../platform.ts";

export type Author = User | "self";

const id = (n: number) => String(900_000_000_000_000_000n + BigInt(n));

export const [GUILD, GROUP, ADMINS, BOT_ROLE, FORUM, TAG] = [1, 2, 3, 4, 5, 6].map(id);
export const CHANNELS = Array.from({ length: 10 }, (_, i) => id(100 + i));
const NAMES: Author[] = ["ana", "ben", "cy", "dee", "root", "guest", "otherbot", "self"];
export const USERS = Object.fromEntries(NAMES.map((name, i) => [name, id(200 + i)])) as Record<Author, string>;
export const DMS = Object.fromEntries(NAMES.map((name, i) => [name, id(300 + i)])) as Record<Author, string>;
export const BOT = USERS.self;
export const TOKEN = `${btoa(BOT).replaceAll("=", "")}.made.up`;

export const nameOf = (user: string) => NAMES.find((name) => USERS[name] === user);

export const user = (name: Author) => ({
  id: USERS[name],
  username: name === "self" ? "threadhand" : name,
  global_name: null,
  discriminator: "0",
  avatar: null,
  bot: name === "self" || name === "otherbot",
});

export const startingRoles = (): Partial<Record<Author, string[]>> => ({
  ana: [GROUP],
  ben: [GROUP],
  cy: [GROUP],
  root: [ADMINS],
  self: [BOT_ROLE],
});

export const BOT_PERMISSIONS =
  Can.ViewChannel |
  Can.SendMessages |
  Can.SendMessagesInThreads |
  Can.CreatePublicThreads |
  Can.ReadMessageHistory |
  Can.AddReactions |
  Can.AttachFiles |
  Can.Connect;

export const roles = (botPermissions: bigint) =>
  [
    { id: GUILD, name: "@everyone", permissions: `${Can.ViewChannel | Can.ReadMessageHistory}` },
    { id: GROUP, name: "oncall", permissions: "0", mentionable: true },
    { id: ADMINS, name: "admins", permissions: `${Can.ManageGuild}`, mentionable: false },
    { id: BOT_ROLE, name: "threadhand", permissions: `${botPermissions}`, managed: true, tags: { bot_id: BOT } },
  ].map((role, position) => ({ ...role, position, color: 0, colors: { primary_color: 0 }, flags: 0 }));

export interface Channel {
  id: string;
  type: number;
  name?: string;
  guild_id?: string;
  parent_id?: string;
  recipients?: object[];
  owner_id?: string;
  topic?: string;
  bitrate?: number;
  user_limit?: number;
  /** Of a private thread: the ids of those who were added. */
  members?: string[];
  available_tags?: { id: string; name: string }[];
  applied_tags?: string[];
  permission_overwrites?: { id: string; type: number; allow: string; deny: string }[];
  thread_metadata?: { archived: boolean; locked: boolean };
}
export const [TEXT, THREAD, PRIVATE_THREAD] = [0, 11, 12];
const [DM, FORUM_TYPE] = [1, 15];

/** A server besides the usual one. dee owns it, and has its one role, which gives Manage Server. */
export function otherGuild(n: number, joinedAt: number) {
  const [guild, role, channel] = [0, 1, 2].map((offset) => id(1000 * n + offset));
  const [everyone, , admins] = roles(0n);
  return {
    id: guild,
    name: `Elsewhere ${n}`,
    unavailable: false,
    owner_id: USERS.dee,
    joined_at: new Date(joinedAt).toISOString(),
    roles: [
      { ...everyone, id: guild, permissions: `${BOT_PERMISSIONS}` },
      { ...admins, id: role },
    ],
    channels: [{ id: channel, type: TEXT, guild_id: guild, name: "lair" }],
  };
}

export const channels = (): Channel[] => [
  ...CHANNELS.map((channel, i) => ({ id: channel, type: TEXT, guild_id: GUILD, name: `channel-${i}` })),
  { id: FORUM, type: FORUM_TYPE, guild_id: GUILD, name: "forum", available_tags: [{ id: TAG, name: "staging" }] },
  ...NAMES.map((name) => ({ id: DMS[name], type: DM, recipients: [user(name)] })),
];
