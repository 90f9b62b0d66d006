import { createRequire } from "node:module";
import type * as Discord from "discord.js";

// `import` would first scan the package's source for its exports, which makes loading it a third slower.
export const {
  ApplicationCommandOptionType,
  ApplicationCommandType,
  ApplicationFlags,
  ButtonStyle,
  ChannelType,
  Client,
  ComponentType,
  DefaultRestOptions,
  DiscordAPIError,
  Events,
  GatewayIntentBits,
  GatewayOpcodes,
  GuildMemberFlags,
  InteractionResponseType,
  InteractionType,
  MessageFlags,
  MessageType,
  Options,
  PermissionFlagsBits,
  REST,
  RESTJSONErrorCodes,
  RateLimitError,
  Routes,
  SimpleShardingStrategy,
  TextInputStyle,
  ThreadAutoArchiveDuration,
}: typeof Discord = createRequire(import.meta.url)("discord.js");

export type Client = Discord.Client;
export type InteractionResponseType = Discord.InteractionResponseType;
export type REST = Discord.REST;
