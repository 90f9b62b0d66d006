import type { Adapter } from "./adapter.ts";

/** The most people, groups and roles that one message notifies. */
export const MOST_NOTIFIED = 50;

/** What the person, group or role with this id is called. Undefined if that cannot be looked up. */
export async function nameOf(adapter: Adapter, id: string, channel: string): Promise<string | undefined> {
  const lookUp = async () => (await adapter.groupName?.(id, channel)) ?? (await adapter.person(id, channel)).name;
  return lookUp().catch(() => undefined);
}
