import { z } from "zod";
import { Problem } from "./problem.ts";

export const PageQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(200).default(50),
  cursor: z.string().max(1000).optional().describe("The `next` of the page before."),
});
export type PageQuery = z.infer<typeof PageQuery>;

/** What a page has beside its items. */
export const Page = z.object({
  next: z.string().optional().describe("The next page's `cursor`. Only the last page lacks it; any page may be short."),
  incomplete: z.boolean().optional().describe("Older threads are still being indexed, or a look-up of rights failed."),
});

export const cursorOf = (position: unknown): string => Buffer.from(JSON.stringify(position)).toString("base64url");

export function positionOf<T>(cursor: string | undefined, schema: z.ZodType<T>): T | undefined {
  if (!cursor) return undefined;
  try {
    return schema.parse(JSON.parse(Buffer.from(cursor, "base64url").toString()));
  } catch {
    throw new Problem(400, "That is no cursor of this list. Send the `next` of the page before, or none.");
  }
}

/** A page of a list that is in memory, and that grows only at its end. */
export function pageOf<T>(all: T[], { limit, cursor }: PageQuery): { items: T[]; next?: string } {
  const from = positionOf(cursor, z.number().int().min(0)) ?? 0;
  return { items: all.slice(from, from + limit), next: from + limit < all.length ? cursorOf(from + limit) : undefined };
}

/** A page of a list whose items come and go. `keyOf` orders it, and differs between items. */
export function pageByKey<T>(all: T[], keyOf: (item: T) => string, { limit, cursor }: PageQuery) {
  const after = positionOf(cursor, z.string()) ?? "";
  const rest = all.filter((item) => keyOf(item) > after).sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  const last = rest.length > limit ? rest[limit - 1] : undefined;
  return { items: rest.slice(0, limit), next: last && cursorOf(keyOf(last)) };
}
