import { z } from "zod";
import { type Finding, messageOf } from "../../base/errors.ts";
import { Api } from "./api.ts";
import { INTENT_FIX, NETWORK_FIX, TOKEN_FIX } from "./errors.ts";
import { ApplicationFlags, PermissionFlagsBits, Routes } from "./sdk.ts";
import { DiscordSettings } from "./settings.ts";
import { Identified, Member } from "./wire.ts";

/** All that the bot uses, by the names in Discord's settings. */
const PERMISSIONS = {
  "View Channel": PermissionFlagsBits.ViewChannel,
  "Send Messages": PermissionFlagsBits.SendMessages,
  "Send Messages in Threads": PermissionFlagsBits.SendMessagesInThreads,
  "Create Public Threads": PermissionFlagsBits.CreatePublicThreads,
  "Read Message History": PermissionFlagsBits.ReadMessageHistory,
  "Add Reactions": PermissionFlagsBits.AddReactions,
  "Attach Files": PermissionFlagsBits.AttachFiles,
};
const CONTENT_INTENT = ApplicationFlags.GatewayMessageContent | ApplicationFlags.GatewayMessageContentLimited;

const Named = z.object({ id: z.string(), name: z.string() });
const Application = Named.extend({ flags: z.number().default(0), interactions_endpoint_url: z.string().nullish() });
type Application = z.infer<typeof Application>;
const Roles = z.array(z.object({ id: z.string(), permissions: z.coerce.bigint() }));

export function discordInviteLink(applicationId: string): string {
  const permissions = Object.values(PERMISSIONS).reduce((all, bit) => all | bit);
  return `https://discord.com/oauth2/authorize?client_id=${applicationId}&scope=bot+applications.commands&permissions=${permissions}`;
}

export async function checkDiscordToken(token: string, apiUrl?: string): Promise<Finding & { applicationId?: string }> {
  const settings = DiscordSettings.safeParse({ token, apiUrl });
  if (!settings.success) {
    const fix = settings.error.issues[0]?.path[0] === "token" ? TOKEN_FIX : NETWORK_FIX;
    return { check: "Discord token", status: "fail", detail: "The token or the address is malformed.", fix };
  }
  const api = new Api(settings.data);
  const { finding, application } = await identify(api).finally(() => api.close());
  return { ...finding, applicationId: application?.id };
}

export async function diagnoseDiscord(settings: DiscordSettings): Promise<Finding[]> {
  const api = new Api(settings);
  try {
    const { finding, application } = await identify(api);
    return application
      ? [finding, ...portalFindings(application), ...(await serverFindings(api, application))]
      : [finding];
  } finally {
    api.close();
  }
}

async function identify(api: Api): Promise<{ finding: Finding; application?: Application }> {
  const check = "Discord token";
  try {
    const application = await api.read(Application, "GET", Routes.currentApplication());
    return { application, finding: { check, status: "ok", detail: `Signed in as ${application.name}.` } };
  } catch (error) {
    return {
      finding: api.revoked
        ? { check, status: "fail", detail: "Discord refused the bot token.", fix: TOKEN_FIX }
        : unanswered(check, error),
    };
  }
}

function unanswered(check: string, error: unknown): Finding {
  return { check, status: "fail", detail: messageOf(error).replace(NETWORK_FIX, "").trim(), fix: NETWORK_FIX };
}

function portalFindings({ flags, interactions_endpoint_url }: Application): Finding[] {
  const check = "Discord intents";
  const intent: Finding =
    flags & CONTENT_INTENT
      ? { check, status: "ok", detail: "The Message Content intent is on." }
      : { check, status: "fail", detail: "The Message Content intent is off.", fix: INTENT_FIX };
  if (!interactions_endpoint_url) return [intent];
  const detail = "Discord sends clicks and commands to another address.";
  const fix = "Clear Interactions Endpoint URL on the application's General Information page.";
  return [intent, { check: "Discord interactions", status: "fail", detail, fix }];
}

async function serverFindings(api: Api, application: Application): Promise<Finding[]> {
  const check = "Discord permissions";
  const link = discordInviteLink(application.id);
  try {
    const bot = await api.read(Identified, "GET", Routes.user());
    const guilds = await api.read(z.array(Named), "GET", Routes.userGuilds());
    if (guilds.length === 0)
      return [{ check, status: "fail", detail: "The bot is in no server.", fix: `Invite it: ${link}` }];
    const findings: Finding[] = [];
    for (const { id, name } of guilds) {
      const missing = await missingIn(api, id, bot.id);
      findings.push(
        missing.length === 0
          ? { check, status: "ok", detail: `The bot has all that it needs in ${name}.` }
          : {
              check,
              status: "fail",
              detail: `In ${name}, the bot lacks ${missing.join(", ")}.`,
              fix: `Invite it again: ${link}`,
            },
      );
    }
    return findings;
  } catch (error) {
    return [unanswered(check, error)];
  }
}

async function missingIn(api: Api, guild: string, bot: string): Promise<string[]> {
  const [member, roles] = await Promise.all([
    api.read(Member, "GET", Routes.guildMember(guild, bot)),
    api.read(Roles, "GET", Routes.guildRoles(guild)),
  ]);
  const held = roles
    .filter(({ id }) => id === guild || member.roles.includes(id))
    .reduce((all, { permissions }) => all | permissions, 0n);
  if (held & PermissionFlagsBits.Administrator) return [];
  return Object.entries(PERMISSIONS).flatMap(([name, bit]) => (held & bit ? [] : name));
}
