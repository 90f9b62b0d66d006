import { expect, test } from "vitest";
import type { ConfiguredId } from "../../../src/adapters/descriptor.ts";
import { SlackSettings } from "../../../src/adapters/slack/settings.ts";
import { checkSlackToken, diagnoseSlack, slackAppLink } from "../../../src/adapters/slack/setup.ts";
import type { SlackServer } from "../../support/slack/server.ts";
import { prepare } from "./harness.ts";

const manifest = JSON.parse(new URL(slackAppLink()).searchParams.get("manifest_json") ?? "");
const SCOPES: string[] = manifest.oauth_config.scopes.bot;

test("the link carries the manifest", () => {
  expect(manifest.settings.socket_mode_enabled).toBe(true);
  const commands = manifest.features.slash_commands.map(({ command }) => command);
  expect(commands).toEqual(["/cost", "/pending", "/freeze", "/unfreeze", "/threadhand"]);
});

test("doctor says what an app from the first manifest lacks", async () => {
  const { slack } = await prepare();
  slack.api.scopes = SCOPES;
  slack.api.refusals.set("views.publish", ["not_enabled"]);
  const findings = await diagnoseSlack(SlackSettings.parse(slack.config));
  expect(findings.filter(({ status }) => status !== "ok")).toMatchObject([
    { status: "warn", detail: expect.stringMatching(/older manifest.*Ask Threadhand.*\/pending/) },
  ]);
});

test("settings forgive spaces, and name a real mistake without quoting the token", () => {
  expect(SlackSettings.parse({ botToken: " xoxb-1\r", appToken: "xapp-1 " })).toMatchObject({ botToken: "xoxb-1" });
  const swapped = SlackSettings.safeParse({ botToken: "xapp-secret", appToken: "xoxb-secret" }).error;
  expect(swapped?.issues.map(({ path }) => path)).toEqual([["botToken"], ["appToken"]]);
  expect(swapped?.message).toContain("swapped");
  expect(swapped?.message).not.toContain("secret");
  expect(SlackSettings.safeParse({ botToken: "xoxb-1" }).error?.message).toContain("signingSecret");
});

test.each([
  ["none", "ok"],
  ["usergroups:read", "warn"],
  ["files:read", "fail"],
])("with %s missing, the scopes are %s", async (missing, status) => {
  const { slack } = await prepare();
  slack.api.scopes = SCOPES.filter((scope) => scope !== missing);
  const scopes = status === "ok" ? { status } : { status, fix: expect.stringContaining(missing) };
  expect(await diagnoseSlack(SlackSettings.parse(slack.config))).toMatchObject([
    { status: "ok" },
    scopes,
    { status: "ok" },
    { status: "ok" },
  ]);
});

test.each([
  ["bot", "xoxb-wrong", "invalid_auth"],
  ["app", "xapp-wrong", "invalid_auth"],
  ["bot", "xapp-for-tests", "swapped"],
  ["bot", "xoxe.xoxb-1-abc", "rotation"],
  ["bot", "xoxp-1", "a person's token"],
] as const)("the %s token %s fails as %s", async (kind, token, words) => {
  const { slack } = await prepare();
  const finding = await checkSlackToken(kind, token, String(slack.config.apiUrl));
  expect(finding).toMatchObject({ status: "fail", detail: expect.stringContaining(words), fix: expect.any(String) });
});

async function checkIds(slack: SlackServer, kind: ConfiguredId["kind"], ...ids: string[]) {
  const named = ids.map((id) => ({ id: `slack:${id}`, key: "some.key", kind }));
  const findings = await diagnoseSlack(SlackSettings.parse(slack.config), named);
  return findings.filter(({ check }) => check === "Slack ids").map(({ status, detail }) => `${status}: ${detail}`);
}

test.each([false, true])("doctor names approvers that do not exist (org-wide: %s)", async (orgWide) => {
  const { slack } = await prepare();
  slack.orgWide = orgWide;
  slack.groups.set("S02", []);
  slack.profiles.get("UCY").deleted = true;
  expect(await checkIds(slack, "people", "S01", "UANA")).toEqual([expect.stringMatching(/^ok/)]);
  expect(await checkIds(slack, "people", "S01", "S02", "S99", "UCY", "UNOBODY")).toEqual([
    "warn: slack:S02, under some.key, is a user group with no members.",
    "fail: slack:S99, under some.key, was not found.",
    "warn: slack:UCY, under some.key, is a deactivated account.",
    "fail: slack:UNOBODY, under some.key, was not found.",
  ]);
});

test("doctor names channels that a trigger cannot post in, and says when it cannot tell", async () => {
  const { slack } = await prepare();
  slack.channelCache.get("C01").is_member = false;
  slack.channelCache.get("C02").is_archived = true;
  slack.fail({ on: "lookup", with: "forbidden", containing: "C03" });
  expect(await checkIds(slack, "trigger", "C00", "C01", "C02", "C03", "C99")).toEqual([
    "fail: slack:C01, under some.key, is a channel that the bot is not in.",
    "fail: slack:C02, under some.key, is archived.",
    "warn: slack:C03, under some.key, could not be checked.",
    "fail: slack:C99, under some.key, was not found.",
  ]);
});
