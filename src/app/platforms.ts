import assert from "node:assert/strict";
import type { PlatformDeps } from "../adapters/descriptor.ts";
import { configuredPlatforms, platformNamed } from "../adapters/platforms.ts";
import type { WebAdapter } from "../adapters/web/adapter.ts";
import { platformOf } from "../base/place.ts";
import type { Adapter } from "../channels/adapter.ts";
import { DEFAULT_UPLOAD_BYTES } from "../channels/complete-adapter.ts";
import { presenceIn } from "../channels/inbound/catch-up.ts";
import { policyOf } from "../channels/policy.ts";
import type { Settings } from "../settings/load.ts";
import { hasVoice } from "../settings/voice.ts";

/** The upload limit of a channel's platform, for a process that has no adapter to ask. */
export const uploadBytesOf = ({ limits }: Settings, channel: string): number =>
  platformNamed(platformOf(channel))?.uploadBytes?.(limits) ?? DEFAULT_UPLOAD_BYTES;

async function demoOf(settings: Settings): Promise<PlatformDeps["demo"]> {
  if (!settings.demo) return undefined;
  const { STARTERS, copySample } = await import("../agent/models/demo.ts");
  return {
    starters: STARTERS,
    async addSampleFiles(channel) {
      // Sample files go only into folders that the bot made itself.
      const chosen = settings.channels[channel]?.workspace ?? settings.defaults.workspace;
      if (!chosen) await copySample(policyOf(settings, channel).workspace);
    },
  };
}

/** Loads the adapters of the configured platforms, and no others. */
export async function createPlatforms(
  settings: Settings,
  { log, store, redactor, http, port }: Pick<PlatformDeps, "log" | "store" | "redactor" | "http" | "port">,
): Promise<{ adapters: Adapter[]; web?: WebAdapter }> {
  const { limits } = settings;
  const { host } = settings.http;
  const demo = await demoOf(settings);
  // The gateway writes this record when it starts, so at the very first start it is still missing here.
  const presence = presenceIn(store);
  const adapters = await Promise.all(
    configuredPlatforms(settings).map(async ({ platform, section }) => {
      const firstStartAt = (await presence.get(platform.name))?.since;
      const adapter = await platform.load(section, {
        log,
        store,
        redactor,
        limits,
        http,
        host,
        port,
        firstStartAt,
        voice: hasVoice(settings, platform.name),
        hasVoiceIn: (channel) => Boolean(policyOf(settings, channel).voice),
        demo,
      });
      assert.equal(adapter.platform, platform.name, "An adapter and its descriptor must have the same name.");
      return adapter;
    }),
  );
  return { adapters, web: adapters.find((adapter): adapter is WebAdapter => adapter.platform === "web") };
}
