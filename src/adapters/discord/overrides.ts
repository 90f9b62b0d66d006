import { PermissionFlagsBits as Can } from "./sdk.ts";

/** What a channel allows and denies to one role or member. */
interface Override {
  id: string;
  allow: bigint;
  deny: bigint;
}

interface Holder {
  id: string;
  server: string;
  roles: string[];
  /** What @everyone and the roles give, in the whole server. */
  held: bigint;
}

export const EVERYTHING = -1n;

/** A channel's overrides apply in this order: @everyone's, those of all the member's roles together, the member's own. */
export function permissionsUnder(overrides: Override[], { id, server, roles, held }: Holder): bigint {
  if (held & Can.Administrator) return EVERYTHING;
  let bits = held;
  for (const ids of [[server], roles, [id]]) {
    const level = overrides.filter((override) => ids.includes(override.id));
    for (const { deny } of level) bits &= ~deny;
    for (const { allow } of level) bits |= allow;
  }
  return bits;
}
