import { z } from "zod";
import { type Finding, messageOf, SetupError } from "../../base/errors.ts";
import type { ConfiguredId } from "../descriptor.ts";
import { Api } from "./api.ts";
import { checkConfigured } from "./configured-ids.ts";
import { INTENT_FIX, NETWORK_FIX, TOKEN_FIX, unservedFix } from "./errors.ts";
import { lacksIntent } from "./login.ts";
import { FOR_CHAT, type Survey, survey, TO_TALK } from "./permissions.ts";
import { Routes } from "./sdk.ts";
import { DiscordSettings } from "./settings.ts";
import { loadVoicePackages } from "./voice/packages.ts";
import { Application, Identified, Named } from "./wire.ts";

const MOST_CHANNELS_NAMED = 10;

const PUBLIC_BOT_FIX =
  "In the Developer Portal, set Install Link to None on the Installation page, then turn off Public Bot on the Bot page.";

export const discordInviteLink = (applicationId: string, voice = false): string =>
  `https://discord.com/oauth2/authorize?client_id=${applicationId}&scope=bot+applications.commands&permissions=${voice ? FOR_CHAT | TO_TALK : FOR_CHAT}`;

const serversOf = (api: Api) => api.read(z.array(Named), "GET", Routes.userGuilds());

/** The servers that the bot is in. */
export async function discordServers(token: string, apiUrl?: string): Promise<Named[]> {
  const api = new Api(DiscordSettings.parse({ token, apiUrl }));
  return serversOf(api).finally(() => api.close());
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

/** `settings.servers` are those that are served, whether listed or remembered. */
export async function diagnoseDiscord(
  settings: DiscordSettings,
  configured: ConfiguredId[] = [],
  voice = false,
): Promise<Finding[]> {
  const api = new Api(settings);
  try {
    const { finding, application } = await identify(api);
    return application
      ? [
          finding,
          ...portalFindings(application),
          ...(await serverFindings(api, application, settings.servers, configured, voice)),
          ...(voice ? [await voicePackagesFinding()] : []),
        ]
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

function portalFindings(application: Application): Finding[] {
  const check = "Discord intents";
  const findings: Finding[] = [
    lacksIntent(application)
      ? { check, status: "fail", detail: "The Message Content intent is off.", fix: INTENT_FIX }
      : { check, status: "ok", detail: "The Message Content intent is on." },
  ];
  if (application.bot_public) {
    const detail = "Public Bot is on, so anybody can add the bot to a server of their own.";
    findings.push({ check: "Discord Public Bot", status: "warn", detail, fix: PUBLIC_BOT_FIX });
  }
  if (application.interactions_endpoint_url) {
    const detail = "Discord sends clicks and commands to another address.";
    const fix = "Clear Interactions Endpoint URL on the application's General Information page.";
    findings.push({ check: "Discord interactions", status: "fail", detail, fix });
  }
  return findings;
}

async function voicePackagesFinding(): Promise<Finding> {
  const check = "Discord voice";
  try {
    await loadVoicePackages();
    return { check, status: "ok", detail: "The voice packages are installed." };
  } catch (error) {
    return error instanceof SetupError
      ? { check, status: "fail", detail: error.problem, fix: error.fix }
      : { check, status: "fail", detail: messageOf(error), fix: "Install the voice packages again, on this machine." };
  }
}

async function serverFindings(
  api: Api,
  application: Application,
  served: string[] | undefined,
  configured: ConfiguredId[],
  voice: boolean,
): Promise<Finding[]> {
  const link = discordInviteLink(application.id, voice);
  const findings: Finding[] = [];
  try {
    const [bot, joined] = await Promise.all([api.read(Identified, "GET", Routes.user()), serversOf(api)]);
    findings.push(...membershipFindings(joined, served, link));
    const surveys: Survey[] = [];
    for (const server of joined)
      if (served?.includes(server.id) ?? true) surveys.push(await survey(api, server, bot.id, voice));
    findings.push(...surveys.flatMap((each) => permissionFindings(each, link)));
    if (surveys.length > 0) findings.push(...(await checkConfigured(api, configured, surveys)));
  } catch (error) {
    findings.push(unanswered("Discord servers", error));
  }
  return findings;
}

function membershipFindings(joined: Named[], served: string[] | undefined, link: string): Finding[] {
  const check = "Discord servers";
  const shown = (servers: Named[]) => servers.map(({ id, name }) => `${name} (${id})`).join(", ");
  if (joined.length === 0)
    return [{ check, status: "fail", detail: "The bot is in no server.", fix: `Invite it: ${link}` }];
  if (!served && joined.length > 1) {
    const detail = `The bot is in ${shown(joined)}. The next start settles which of them it serves.`;
    return [{ check, status: "warn", detail, fix: "List yours under discord.servers." }];
  }
  const ours = joined.filter(({ id }) => served?.includes(id) ?? true);
  const absent = (served ?? []).filter((id) => !joined.some((server) => server.id === id));
  const findings: Finding[] = ours.length > 0 ? [{ check, status: "ok", detail: `Serves ${shown(ours)}.` }] : [];
  for (const id of absent) {
    const fix = `Correct discord.servers, or invite it: ${link}`;
    findings.push({
      check,
      status: ours.length > 0 ? "warn" : "fail",
      detail: `The bot is not in the server ${id}.`,
      fix,
    });
  }
  for (const { id, name } of joined.filter((server) => !ours.includes(server)))
    findings.push({ check, status: "warn", detail: `The bot is in ${name}, and ignores it.`, fix: unservedFix(id) });
  return findings;
}

function permissionFindings({ name, missing, channels }: Survey, link: string): Finding[] {
  const check = "Discord permissions";
  const findings: Finding[] = [];
  if (missing.length > 0) {
    const detail = `In ${name}, the bot lacks ${missing.join(", ")}.`;
    findings.push({ check, status: "fail", detail, fix: `Invite it again: ${link}` });
  }
  // A channel that the bot cannot see is one that it is not meant for.
  const lines = channels
    .filter((channel) => !channel.missing.includes("View Channel"))
    .map((channel) => ({ ...channel, missing: channel.missing.filter((each) => !missing.includes(each)) }))
    .flatMap((channel) => (channel.missing.length > 0 ? `#${channel.name}: ${channel.missing.join(", ")}` : []));
  if (lines.length > 0) {
    const more = lines.length > MOST_CHANNELS_NAMED ? [`and ${lines.length - MOST_CHANNELS_NAMED} more`] : [];
    const detail = [`In some channels of ${name}, the bot lacks:`, ...lines.slice(0, MOST_CHANNELS_NAMED), ...more];
    const fix = "Allow these in each channel's permissions, or deny View Channel where the bot is not wanted.";
    findings.push({ check, status: "warn", detail: detail.join("\n"), fix });
  }
  return findings.length > 0
    ? findings
    : [{ check, status: "ok", detail: `The bot has all that it needs in ${name}.` }];
}
