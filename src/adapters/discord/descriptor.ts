import { definePlatform } from "../descriptor.ts";
import { DiscordSettings, UPLOAD_BYTES } from "./settings.ts";

export const discord = definePlatform({
  name: "discord",
  title: "Discord",
  schema: DiscordSettings,
  secrets: { token: { variable: "DISCORD_TOKEN", mistakenFor: "DISCORD_BOT_TOKEN" } },
  // There is no `isPerson`, since a role's id looks like a user's.
  ids: {
    exampleChannel: "discord:1234567890",
    botProblem: (id) =>
      /^discord:\d+$/.test(id)
        ? undefined
        : "Give the bot's user id, or the number after /webhooks/ in a webhook's address. See docs/triggers.md.",
    unprefixed: /^\d{17,20}$/,
    problem: (id) =>
      /^discord:\d+$/.test(id)
        ? undefined
        : "Discord needs an id, not a name. Turn on Developer Mode, then right-click and copy it.",
  },
  uploadBytes: () => UPLOAD_BYTES,
  load: async (settings, { log, store, firstStartAt, voice }) =>
    (await import("./adapter.ts")).createDiscordAdapter(settings, { log, store, firstStartAt, voice }),
  async diagnose(settings, { ids, readStore, voice }) {
    const [{ diagnoseDiscord }, { rememberedServers }] = await Promise.all([
      import("./setup.ts"),
      import("./servers.ts"),
    ]);
    return diagnoseDiscord(
      { ...settings, servers: settings.servers ?? (await readStore(rememberedServers)) },
      ids,
      voice,
    );
  },
  init: {
    flags: {
      "--discord-servers <ids>": "the Discord servers to serve, separated by commas",
      "--discord-api-url <url>": "Discord's API, if not discord.com's",
    },
    approvers: { kinds: "User or role", admins: "those with Manage Server" },
    ask: async (deps) => (await import("./init.ts")).askDiscord(deps),
  },
});
