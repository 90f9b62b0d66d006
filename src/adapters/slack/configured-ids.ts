import { z } from "zod";
import type { Finding } from "../../base/errors.ts";
import { bareId } from "../../base/place.ts";
import type { ConfiguredId } from "../descriptor.ts";
import { type Api, type Identity, isDirect, isOrgWide, platformError, refusedWith } from "./api.ts";
import { ChannelInfo } from "./channels.ts";
import { SYSTEM_USERS } from "./messages.ts";

const CHECK = "Slack ids";
const NOT_FOUND = ["channel_not_found", "no_such_subteam", "user_not_found", "bot_not_found", "plan_upgrade_required"];

const Account = z.object({ user: z.object({ deleted: z.boolean().nullish(), is_bot: z.boolean().nullish() }) });
const Members = z.object({ users: z.array(z.string()) });
const Workspaces = z.object({ teams: z.array(z.object({ id: z.string() })) });

interface Problem {
  status: "warn" | "fail";
  /** Follows the id and its key in a sentence. */
  detail: string;
  fix: string;
}

async function channelProblem(api: Api, { id, kind }: ConfiguredId): Promise<Problem | undefined> {
  // Looking up a DM would take a scope that nothing else needs.
  if (isDirect(bareId(id))) return undefined;
  const { channel } = await api.read("conversations.info", { channel: bareId(id) }, ChannelInfo);
  const status = kind === "channel" ? "warn" : "fail";
  if (channel.is_archived) return { status, detail: "is archived", fix: "Unarchive it, or use another channel." };
  if (channel.is_member !== false) return undefined;
  return { status, detail: "is a channel that the bot is not in", fix: "Invite it there with /invite." };
}

async function groupProblem(api: Api, usergroup: string, self: Identity): Promise<Problem | undefined> {
  const teams = isOrgWide(self) ? (await api.read("auth.teams.list", { limit: 1000 }, Workspaces)).teams : [];
  const membersIn = async ([team, ...others]: typeof teams): Promise<string[]> => {
    try {
      return (await api.read("usergroups.users.list", { usergroup, team_id: team?.id }, Members)).users;
    } catch (error) {
      if (others.length > 0 && refusedWith(error, ["no_such_subteam"])) return membersIn(others);
      throw error;
    }
  };
  if ((await membersIn(teams)).length > 0) return undefined;
  return { status: "warn", detail: "is a user group with no members", fix: "Add people to it in Slack." };
}

async function personProblem(api: Api, user: string): Promise<Problem | undefined> {
  if (!(await api.read("users.info", { user }, Account)).user.deleted) return undefined;
  return { status: "warn", detail: "is a deactivated account", fix: "Remove it from the config." };
}

/** An app's id cannot be looked up with a bot token. */
async function botProblem(api: Api, id: string, self: Identity): Promise<Problem | undefined> {
  const fix = "Name the app that posts the alerts.";
  if (id === self.user_id || id === self.bot_id) return { status: "fail", detail: "is this bot itself", fix };
  if (id.startsWith("B")) await api.send("bots.info", { bot: id });
  if (!/^[UW]/.test(id) || SYSTEM_USERS.includes(id)) return undefined;
  if ((await api.read("users.info", { user: id }, Account)).user.is_bot) return undefined;
  return { status: "fail", detail: "is a person, and only a bot's message starts a trigger", fix };
}

async function problemOf(api: Api, self: Identity, configured: ConfiguredId): Promise<Problem | undefined> {
  const id = bareId(configured.id);
  try {
    if (configured.kind === "bot") return await botProblem(api, id, self);
    if (configured.kind !== "people") return await channelProblem(api, configured);
    return await (id.startsWith("S") ? groupProblem(api, id, self) : personProblem(api, id));
  } catch (cause) {
    const error = platformError("a look-up", cause);
    if (refusedWith(error, NOT_FOUND)) return { status: "fail", detail: "was not found", fix: error.message };
    const fix = error.kind === "refused" ? error.message : `${error.message} Run doctor again in a minute.`;
    return { status: "warn", detail: "could not be checked", fix };
  }
}

/** Looks up the people, groups and channels that the config names. One at a time, to stay within Slack's limits. */
export async function checkConfiguredIds(api: Api, self: Identity, ids: ConfiguredId[]): Promise<Finding[]> {
  const problems = new Map<string, Problem | undefined>();
  const findings: Finding[] = [];
  for (const configured of ids) {
    const { id, key, kind } = configured;
    const question = `${kind} ${id}`;
    if (!problems.has(question)) problems.set(question, await problemOf(api, self, configured));
    const problem = problems.get(question);
    if (problem) findings.push({ check: CHECK, ...problem, detail: `${id}, under ${key}, ${problem.detail}.` });
  }
  if (findings.length > 0 || ids.length === 0) return findings;
  return [{ check: CHECK, status: "ok", detail: "the people, groups and channels in the config were found" }];
}
