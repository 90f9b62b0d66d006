import { z } from "zod";

/** How a post is laid out once the platform has refused some of it. Each field is one further step down. */
export const Layout = z.object({
  /** From page `from` on, a page measures at most `text`. */
  sizes: z.array(z.object({ from: z.number(), text: z.number() })),
  /** The `Item.version` that the fields below are about. Any other text starts afresh. */
  version: z.string(),
  /** The pages from this one on are not sent as messages. */
  refusedFrom: z.number().optional(),
  /** Nor could they be attached. */
  unattached: z.boolean().optional(),
  /** How often the line that says so was refused in its turn. */
  refusedLines: z.number().optional(),
  /** The platform's latest reason. */
  problem: z.string().optional(),
});
export type Layout = z.infer<typeof Layout>;

export const layoutFor = (stored: Layout | undefined, version: string): Layout =>
  stored?.version === version ? stored : { sizes: stored?.sizes ?? [], version };
