import { existsSync } from "node:fs";
import type { Finding } from "../../base/errors.ts";
import { platformOf } from "../../base/place.ts";
import type { ConfiguredId } from "../../channels/configured.ts";
import type { PolicySettings } from "../../channels/settings.ts";
import type { Settings } from "../../settings/load.ts";
import { openStore, storeFile } from "../../store/open.ts";

const peopleIn = (path: string, policy: PolicySettings): ConfiguredId[] =>
  (["users", "approvers"] as const).flatMap((list) =>
    (policy[list] ?? []).map((id): ConfiguredId => ({ id, key: `${path}.${list}`, kind: "people" })),
  );

function configuredIds({ defaults, channels, triggers }: Settings, platform: string): ConfiguredId[] {
  const all: ConfiguredId[] = [
    ...peopleIn("defaults", defaults),
    ...Object.entries(channels).flatMap(([id, policy]): ConfiguredId[] => [
      { id, key: "channels", kind: "channel" },
      ...peopleIn(`channels.${id}`, policy),
    ]),
    ...Object.entries(triggers).map(
      ([name, { channel }]): ConfiguredId => ({ id: channel, key: `triggers.${name}.channel`, kind: "trigger" }),
    ),
  ];
  return all.filter(({ id }) => platformOf(id) === platform);
}

export async function checkSlack(settings: Settings): Promise<Finding[]> {
  if (!settings.slack) return [];
  const { diagnoseSlack } = await import("../../adapters/slack/setup.ts");
  return diagnoseSlack(settings.slack, configuredIds(settings, "slack"));
}

export async function checkDiscord(settings: Settings): Promise<Finding[]> {
  const { discord } = settings;
  if (!discord) return [];
  const { diagnoseDiscord } = await import("../../adapters/discord/setup.ts");
  // A store that cannot be read is a finding of the store's own check.
  const servers = discord.servers ?? (await storedServers(settings).catch(() => undefined));
  return diagnoseDiscord({ ...discord, servers }, configuredIds(settings, "discord"));
}

async function storedServers(settings: Settings): Promise<string[] | undefined> {
  if (!settings.redis && !existsSync(storeFile(settings.dataDir))) return undefined;
  const { rememberedServers } = await import("../../adapters/discord/servers.ts");
  const store = await openStore(settings);
  return rememberedServers(store).finally(() => store.close());
}
