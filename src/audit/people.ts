import type { Actor } from "../agent/log/inputs.ts";

/**
 * A person as the trail stores one: `name (id)`, and for a refused click `name (id): action`. The hash chain covers this
 * text and older releases read it, so it cannot become an object.
 */
export const formatPerson = ({ name, id }: Actor, action?: string): string =>
  `${name} (${id})${action ? `: ${action}` : ""}`;

/** The reverse of `formatPerson`. The id comes last, so no name can pass for one. */
export function parsePerson(stored: string): Actor {
  const [, name = stored, id = ""] = /^(.*) \((.*)\)(?:: \w+)?$/s.exec(stored) ?? [];
  return { name, id };
}
