import type { Finding } from "../../base/errors.ts";
import { bareId } from "../../base/place.ts";
import { retryPlatformCall } from "../../channels/retry.ts";
import type { ConfiguredId } from "../descriptor.ts";
import type { Api } from "./api.ts";
import { tolerate } from "./errors.ts";
import type { Survey } from "./permissions.ts";
import { ChannelType, RESTJSONErrorCodes as Code, Routes } from "./sdk.ts";
import { Channel, Identified, User } from "./wire.ts";

const CHECK = "Discord ids";
const FORUMS = [ChannelType.GuildForum, ChannelType.GuildMedia];
const COPY_FIX = "Turn on Developer Mode, then right-click it and copy its id again.";
const unknown = tolerate(Code.UnknownUser, Code.UnknownChannel, Code.MissingAccess, Code.InvalidFormBodyOrContentType);

type Problem = [problem: string, fix: string];

async function personProblem(api: Api, id: string, servers: Survey[]): Promise<Problem | undefined> {
  if (servers.some(({ roles }) => roles.includes(id))) return undefined;
  const user = await api.read(Identified, "GET", Routes.user(id)).catch(unknown);
  return user ? undefined : ["is neither a person nor a role of a served server", COPY_FIX];
}

/** Only somebody who may manage a webhook can look it up, so an unknown id is no proof of a mistake. */
async function botFinding(api: Api, { id, key }: ConfiguredId): Promise<Finding | undefined> {
  const [user, self] = await Promise.all([
    api.read(User, "GET", Routes.user(bareId(id))).catch(unknown),
    api.read(Identified, "GET", Routes.user()),
  ]);
  const named = `${id} in \`${key}\``;
  if (!user) {
    const fix = "For a webhook, compare it with the number after /webhooks/ in its address.";
    return {
      check: CHECK,
      status: "warn",
      detail: `${named} is no bot. It may be a webhook, which cannot be checked.`,
      fix,
    };
  }
  if (user.bot && user.id !== self.id) return undefined;
  const what = user.bot ? "this bot itself" : "a person, and only a bot's message starts a trigger";
  return {
    check: CHECK,
    status: "fail",
    detail: `${named} is ${what}.`,
    fix: "Name the bot or webhook that posts the alerts.",
  };
}

async function channelProblem(api: Api, id: string, posts: boolean, servers: Survey[]): Promise<Problem | undefined> {
  const channel = servers.flatMap(({ channels }) => channels).find((each) => each.id === id);
  if (!channel) {
    const other = await api.read(Channel, "GET", Routes.channel(id)).catch(unknown);
    if (other && !other.guild_id) return undefined;
    return other?.parent_id && servers.some((server) => server.id === other.guild_id)
      ? ["is a thread", `Name its channel, discord:${other.parent_id}.`]
      : ["is no channel that the bot can see in a served server", COPY_FIX];
  }
  if (channel.type === ChannelType.GuildCategory) return ["is a category", "Name a channel in it."];
  if (posts && FORUMS.includes(channel.type))
    return ["is a forum, where the bot cannot start a post", "Use a text channel."];
  const blocking = channel.missing.filter((name) => name === "View Channel" || (posts && name === "Send Messages"));
  if (blocking.length === 0) return undefined;
  return [
    `is #${channel.name}, where the bot lacks ${blocking.join(", ")}`,
    "Allow that in the channel's permissions.",
  ];
}

/** Looks up the config's ids. A wrong one would silently leave a card without approvers or a trigger without a channel. */
export async function checkConfigured(api: Api, configured: ConfiguredId[], servers: Survey[]): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const { id, key, kind } of configured) {
    if (kind === "bot") {
      const finding = await retryPlatformCall(() => botFinding(api, { id, key, kind }));
      if (finding) findings.push(finding);
      continue;
    }
    if (/\.(approvers|notify)$/.test(key) && servers.some(({ silentRoles }) => silentRoles.includes(bareId(id)))) {
      const fix = "In the role's settings, turn on “Allow anyone to @mention this role”.";
      findings.push({
        check: CHECK,
        status: "warn",
        detail: `${id} in \`${key}\` is a role that the bot cannot notify.`,
        fix,
      });
    }
    const look = () =>
      kind === "people"
        ? personProblem(api, bareId(id), servers)
        : channelProblem(api, bareId(id), kind === "trigger", servers);
    const problem = await retryPlatformCall(look);
    if (problem)
      findings.push({ check: CHECK, status: "fail", detail: `${id} in \`${key}\` ${problem[0]}.`, fix: problem[1] });
  }
  if (findings.length > 0 || configured.length === 0) return findings;
  return [{ check: CHECK, status: "ok", detail: "Each person, role and channel in the config exists." }];
}
