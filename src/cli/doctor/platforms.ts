import { existsSync } from "node:fs";
import type { ConfiguredId, PlatformDescriptor } from "../../adapters/descriptor.ts";
import { configuredPlatforms } from "../../adapters/platforms.ts";
import type { Finding } from "../../base/errors.ts";
import { platformOf } from "../../base/place.ts";
import type { PolicySettings } from "../../channels/settings.ts";
import { decidersIn } from "../../settings/deciders.ts";
import type { Settings } from "../../settings/load.ts";
import { hasVoice } from "../../settings/voice.ts";
import { openStore, storeFile } from "../../store/open.ts";
import type { Store } from "../../store/store.ts";

const peopleIn = (path: string, policy: PolicySettings): ConfiguredId[] =>
  (["users", "approvers", "notify"] as const).flatMap((list) =>
    (policy[list] ?? []).map((id): ConfiguredId => ({ id, key: `${path}.${list}`, kind: "people" })),
  );

function configuredIds({ tools, defaults, channels, triggers, api }: Settings, platform: string): ConfiguredId[] {
  const all: ConfiguredId[] = [
    ...peopleIn("defaults", defaults),
    ...Object.entries(channels).flatMap(([id, policy]): ConfiguredId[] => [
      { id, key: "channels", kind: "channel" },
      ...peopleIn(`channels.${id}`, policy),
    ]),
    ...decidersIn({ tools, defaults, channels }).flatMap(({ path, deciders: { approvers } }) =>
      peopleIn(path.join("."), { approvers }),
    ),
    ...Object.entries(triggers).flatMap(([name, { channel, from }]): ConfiguredId[] => [
      { id: channel, key: `triggers.${name}.channel`, kind: from ? "watched" : "trigger" },
      ...(from ? [{ id: from, key: `triggers.${name}.from`, kind: "bot" } as const] : []),
    ]),
    ...Object.entries(api?.tokens ?? {}).flatMap(([name, token]) =>
      token.channels.map((id): ConfiguredId => ({ id, key: `api.tokens.${name}.channels`, kind: "trigger" })),
    ),
    ...Object.values(api?.people ?? {}).map((id): ConfiguredId => ({ id, key: "api.people", kind: "people" })),
    ...[
      ["defaults", defaults] as const,
      ...Object.entries(channels).map(([id, policy]) => [`channels.${id}`, policy] as const),
    ].flatMap(([path, { reads = [], approvalChannel }]): ConfiguredId[] => [
      ...reads.map((id): ConfiguredId => ({ id, key: `${path}.reads`, kind: "channel" })),
      ...(approvalChannel ? [{ id: approvalChannel, key: `${path}.approvalChannel`, kind: "trigger" } as const] : []),
    ]),
  ];
  return all.filter(({ id }) => platformOf(id) === platform);
}

async function readStore<T>(settings: Settings, read: (store: Store) => Promise<T>): Promise<T | undefined> {
  if (!settings.redis && !existsSync(storeFile(settings.dataDir))) return undefined;
  const store = await openStore(settings);
  return read(store).finally(() => store.close());
}

function foreignApprovalChannel({ defaults: { approvalChannel } }: Settings, { name, title }: PlatformDescriptor) {
  if (!approvalChannel || platformOf(approvalChannel) === name) return [];
  const finding: Finding = {
    check: `${title} cards`,
    status: "warn",
    detail: `${approvalChannel}, under defaults.approvalChannel, is on another platform, so ${title}'s cards do not appear there.`,
    fix: `Give your ${title} channels an \`approvalChannel\` on ${title}, under \`channels\`.`,
  };
  return [finding];
}

export async function checkPlatform(platform: PlatformDescriptor, settings: Settings): Promise<Finding[]> {
  const configured = configuredPlatforms(settings).find((each) => each.platform === platform);
  if (!configured || !platform.diagnose) return [];
  const findings = await platform.diagnose(configured.section, {
    ids: configuredIds(settings, platform.name),
    voice: hasVoice(settings, platform.name),
    // The store has a check of its own, which reports why it cannot be read.
    readStore: (read) => readStore(settings, read).catch(() => undefined),
  });
  return [...findings, ...foreignApprovalChannel(settings, platform)];
}
