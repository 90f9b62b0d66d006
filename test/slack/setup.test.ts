import { expect, test } from "vitest";
import { SlackSettings } from "../../src/adapters/slack/settings.ts";
import { checkSlackToken, diagnoseSlack, slackAppLink } from "../../src/adapters/slack/setup.ts";
import { prepare } from "./harness.ts";

const manifest = JSON.parse(new URL(slackAppLink()).searchParams.get("manifest_json") ?? "");
const SCOPES: string[] = manifest.oauth_config.scopes.bot;

test("the link carries the manifest", () => {
  expect(manifest.settings.socket_mode_enabled).toBe(true);
  expect(manifest.features.slash_commands).toMatchObject([{ command: "/cost" }, { command: "/threadhand" }]);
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
  ]);
});

test.each([
  ["bot", "xoxb-wrong", "invalid_auth"],
  ["app", "xapp-wrong", "invalid_auth"],
  ["bot", "xapp-for-tests", "swapped"],
] as const)("the %s token %s fails as %s", async (kind, token, words) => {
  const { slack } = await prepare();
  const finding = await checkSlackToken(kind, token, String(slack.config.apiUrl));
  expect(finding).toMatchObject({ status: "fail", detail: expect.stringContaining(words), fix: expect.any(String) });
});
