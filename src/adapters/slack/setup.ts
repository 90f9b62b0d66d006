import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { z } from "zod";
import type { Finding } from "../../base/errors.ts";
import { packagePath } from "../../base/paths.ts";
import type { ConfiguredId } from "../descriptor.ts";
import { Api, addScope, Identity, platformError, refusedWith } from "./api.ts";
import { checkConfiguredIds } from "./configured-ids.ts";
import { tokenError } from "./connection.ts";
import { SLACK_API, type SlackSettings, TOKENS, type TokenKind, tokenProblem } from "./settings.ts";

const Manifest = z.object({ oauth_config: z.object({ scopes: z.object({ bot: z.array(z.string()) }) }) });
const manifest = (): unknown => parse(readFileSync(packagePath("config/slack-manifest.yaml"), "utf8"));

/** What is lost without each scope that the bot can do without. */
const OPTIONAL: Record<string, string> = {
  "usergroups:read": "user groups cannot serve as users or approvers",
  "channels:read":
    "the model learns no channel's name and reads no other channel, /pending shows only its own channel, and doctor checks none",
  "groups:read":
    "in private channels the model learns no name, /pending shows no card elsewhere, and doctor checks none",
  "reactions:write": "the bot cannot show that it heard",
  "groups:history": "the bot cannot follow private channels",
  "mpim:history": "the bot cannot follow group DMs",
};

/** Opens Slack's dialog for a new app, filled in from the manifest. */
export const slackAppLink = (): string =>
  `https://api.slack.com/apps?new_app=1&manifest_json=${encodeURIComponent(JSON.stringify(manifest()))}`;

async function tryToken(kind: TokenKind, token: string, apiUrl: string): Promise<[Finding, Identity?]> {
  const check = `Slack ${TOKENS[kind].name}`;
  const misshapen = tokenProblem(kind, token);
  if (misshapen) return [{ check, status: "fail", detail: misshapen, fix: `Copy it from ${TOKENS[kind].where}.` }];
  const api = new Api(token, apiUrl);
  try {
    if (kind === "app") {
      await api.send("apps.connections.open", {});
      return [{ check, status: "ok", detail: "Socket Mode can connect" }];
    }
    const bot = await api.read("auth.test", {}, Identity);
    return [{ check, status: "ok", detail: `@${bot.user ?? bot.user_id} in ${bot.team ?? bot.team_id}` }, bot];
  } catch (error) {
    const { problem, fix } = tokenError(kind, platformError("a token check", error));
    return [{ check, status: "fail", detail: problem, fix }];
  }
}

export async function checkSlackToken(kind: TokenKind, token: string, apiUrl = SLACK_API): Promise<Finding> {
  const [finding] = await tryToken(kind, token.trim(), apiUrl);
  return finding;
}

function checkScopes(granted: string[] | undefined): Finding {
  const check = "Slack scopes";
  if (!granted) {
    const fix = "Compare OAuth & Permissions with config/slack-manifest.yaml.";
    return { check, status: "warn", detail: "Slack did not say which scopes the token has.", fix };
  }
  const wanted = Manifest.parse(manifest()).oauth_config.scopes.bot;
  const missing = wanted.filter((scope) => !granted.includes(scope));
  if (missing.length === 0) return { check, status: "ok", detail: `all ${wanted.length} are granted` };
  const described = missing.map((scope) => (OPTIONAL[scope] ? `${scope} (${OPTIONAL[scope]})` : scope));
  const status = missing.every((scope) => scope in OPTIONAL) ? "warn" : "fail";
  return { check, status, detail: `The bot token lacks ${described.join(", ")}.`, fix: addScope(missing.join(", ")) };
}

const NEWER_FEATURES =
  "the Home tab, the shortcut “Ask Threadhand”, taking back a 👍 or 👎, and /pending, /freeze and /unfreeze as commands of their own";

/**
 * A bot token cannot read its app's manifest. The Home tab is the one feature that shows, by a refusal to fill the bot's
 * own, and an app from the first manifest lacks it together with the rest.
 */
async function checkFeatures(api: Api, bot: Identity): Promise<Finding> {
  const check = "Slack app";
  const fix = "Paste config/slack-manifest.yaml under App Manifest in the app's settings. All else works without them.";
  try {
    await api.send("views.publish", { user_id: bot.user_id, view: { type: "home", blocks: [{ type: "divider" }] } });
    return { check, status: "ok", detail: "The Home tab is on. Slack does not show an app's shortcuts and commands." };
  } catch (error) {
    const detail = refusedWith(error, ["not_enabled"])
      ? `The Home tab is off, so the app seems to be from an older manifest. That lacks ${NEWER_FEATURES}.`
      : `Slack did not say whether the app has ${NEWER_FEATURES}.`;
    return { check, status: "warn", detail, fix };
  }
}

export async function diagnoseSlack(
  { botToken, appToken, apiUrl }: SlackSettings,
  named: ConfiguredId[] = [],
): Promise<Finding[]> {
  const [[token, bot], socket] = await Promise.all([
    tryToken("bot", botToken, apiUrl),
    appToken ? checkSlackToken("app", appToken, apiUrl) : undefined,
  ]);
  const ids = bot ? await checkConfiguredIds(new Api(botToken, apiUrl), bot, named) : [];
  const scopes = bot && checkScopes(bot.response_metadata?.scopes);
  const features = bot && (await checkFeatures(new Api(botToken, apiUrl), bot));
  return [token, scopes, socket, features, ...ids].filter((finding) => finding !== undefined);
}
