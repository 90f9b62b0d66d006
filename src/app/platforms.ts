import type { Hono } from "hono";
import type { Logger } from "pino";
import { z } from "zod";
import type { WebAdapter } from "../adapters/web/adapter.ts";
import type { Redactor } from "../base/redact.ts";
import type { Adapter } from "../channels/adapter.ts";
import { policyOf } from "../channels/policy.ts";
import type { Settings } from "../settings/load.ts";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";

interface Surroundings {
  log: Logger;
  http: Hono;
  store: Store;
  redactor: Redactor;
  port(): number;
}

/** The configured platforms' adapters. Each is loaded only if it is wanted. */
export async function createPlatforms(
  settings: Settings,
  around: Surroundings,
): Promise<{ adapters: Adapter[]; web?: WebAdapter }> {
  const { slack } = settings;
  const [web, ...others] = await Promise.all([
    createWeb(settings, around),
    slack && import("../adapters/slack/adapter.ts").then(({ createSlackAdapter }) => createSlackAdapter(slack, around)),
    createDiscord(settings, around),
  ]);
  return { adapters: [web, ...others].flatMap((adapter) => adapter ?? []), web };
}

async function createDiscord({ discord }: Settings, around: Surroundings): Promise<Adapter | undefined> {
  if (!discord) return undefined;
  // The record is read before the gateway starts, which writes it at the first start.
  const [{ createDiscordAdapter }, presence] = await Promise.all([
    import("../adapters/discord/adapter.ts"),
    new Records(around.store, "presence", z.object({ since: z.number() })).get("discord"),
  ]);
  return createDiscordAdapter(discord, { ...around, firstStartAt: presence?.since });
}

async function createWeb(settings: Settings, around: Surroundings): Promise<WebAdapter | undefined> {
  const { web, http, limits } = settings;
  if (!web) return undefined;
  const { createWebAdapter } = await import("../adapters/web/adapter.ts");
  const demo = settings.demo ? await import("../agent/models/demo.ts") : undefined;
  for (const name of web.channels) {
    const channel = `web:${name}`;
    // Sample files go only into folders that the bot made itself.
    const chosen = settings.channels[channel]?.workspace ?? settings.defaults.workspace;
    if (!chosen) await demo?.copySample(policyOf(settings, channel).workspace);
  }
  const adapter = await createWebAdapter(web, {
    ...around,
    host: http.host,
    attachmentBytes: limits.attachmentMb * 2 ** 20,
    messageChars: limits.messageChars,
    demo: demo && { starters: demo.STARTERS },
  });
  return Object.assign(adapter, { gated: true });
}
