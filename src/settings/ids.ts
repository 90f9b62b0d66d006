import { z } from "zod";
import { PLATFORMS, platformNamed } from "../adapters/platforms.ts";
import { platformOf } from "../base/place.ts";
import { closest } from "../base/suggest.ts";

/** The id of a channel, a person or a group, as the config may write it. */
export const PlatformId = z
  .string()
  .trim()
  .overwrite((id) => {
    const platform = PLATFORMS.find(({ ids }) => ids.unprefixed?.test(id));
    return platform ? `${platform.name}:${id}` : id;
  })
  .regex(/^[a-z][a-z0-9-]*:\S+$/, "An id starts with its platform, as in slack:U0123 or discord:4567.");

/** An id that can never match would silently leave a channel on the default policy, or a person without rights. */
export function idProblem(id: string): string | undefined {
  const name = platformOf(id);
  const likely = closest(name, [...PLATFORMS.map((platform) => platform.name), "terminal"]);
  if (likely && likely !== name) return `No platform is named "${name}". Did you mean "${likely}"?`;
  return platformNamed(name)?.ids.problem?.(id);
}

/** Everybody who can approve, or undefined if that takes a look-up, as when an id may be a group's. */
export function knownApprovers(approvers: string[] | undefined, platform = ""): string[] | undefined {
  if (!approvers) return platformNamed(platform)?.ids.people?.flatMap(({ id, admin }) => (admin ? id : []));
  const listed = [...new Set(approvers.filter((id) => !platform || platformOf(id) === platform))];
  return listed.length > 0 && listed.every((id) => platformNamed(platformOf(id))?.ids.isPerson?.(id))
    ? listed
    : undefined;
}
