import { definePlatform } from "../descriptor.ts";
import { SlackSettings, TOKENS } from "./settings.ts";

export const slack = definePlatform({
  name: "slack",
  title: "Slack",
  schema: SlackSettings,
  secrets: {
    botToken: { variable: "SLACK_BOT_TOKEN", prefix: TOKENS.bot.prefix, mistakenFor: "SLACK_TOKEN" },
    appToken: { variable: "SLACK_APP_TOKEN", prefix: TOKENS.app.prefix },
    signingSecret: { variable: "SLACK_SIGNING_SECRET" },
  },
  ids: {
    exampleChannel: "slack:C0123",
    problem: (id) =>
      /^slack:[A-Z][A-Z0-9_]+$/.test(id)
        ? undefined
        : "Slack needs an id such as U0123 or C0123, not a name. Copy it from the profile or the channel's details.",
    botProblem: (id) =>
      /^slack:[UWBA][A-Z0-9]+$/.test(id)
        ? undefined
        : "Give the app's member id (U0123), its bot or webhook id (B0123) or its app id (A0123). See docs/triggers.md.",
    isPerson: (id) => /^slack:[UW]/.test(id),
  },
  needsPort: ({ appToken }) => !appToken,
  load: async (settings, { log, http }) => (await import("./adapter.ts")).createSlackAdapter(settings, { log, http }),
  diagnose: async (settings, { ids }) => (await import("./setup.ts")).diagnoseSlack(settings, ids),
  init: {
    flags: { "--slack-api-url <url>": "Slack's Web API, for GovSlack" },
    approvers: { kinds: "Member or user group", admins: "workspace admins" },
    ask: async (deps) => (await import("./init.ts")).askSlack(deps),
  },
});
