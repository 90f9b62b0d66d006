import type { z } from "zod";
import type { PlatformDescriptor } from "./descriptor.ts";
import { discord } from "./discord/descriptor.ts";
import { slack } from "./slack/descriptor.ts";
import { web } from "./web/descriptor.ts";

/** The platforms that a config can name. To add one, give it a folder with a descriptor and list it here. */
const LIST = [slack, discord, web] as const;

export const PLATFORMS: readonly PlatformDescriptor[] = LIST;

/** Each platform's optional section of the config, by its name. */
export const PLATFORM_SECTIONS = Object.fromEntries(LIST.map(({ name, schema }) => [name, schema.optional()])) as {
  [Platform in (typeof LIST)[number] as Platform["name"]]: z.ZodOptional<Platform["schema"]>;
};

/** For messages: the platforms that need an account, and so a real model. */
export const HOSTED_TITLES = PLATFORMS.flatMap(({ local, title }) => (local ? [] : title)).join(" and ");

export const platformNamed = (name: string): PlatformDescriptor | undefined =>
  PLATFORMS.find((platform) => platform.name === name);

/** The platforms that these settings turn on, each with its section. */
export const configuredPlatforms = (settings: Record<string, unknown>) =>
  PLATFORMS.map((platform) => ({ platform, section: settings[platform.name] })).filter(({ section }) => section);
