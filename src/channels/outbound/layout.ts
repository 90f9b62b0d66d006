import { z } from "zod";

/** How a post is laid out once the platform has refused some of it. The fields follow the steps that recovery takes. */
export const Layout = z.object({
  /** From page `from` on, a page measures at most `text`. */
  sizes: z.array(z.object({ from: z.number(), text: z.number() })),
  /** The `WantedMessage.version` that the fields below apply to. Any other text starts afresh. */
  version: z.string(),
  /** The pages from this one on are not sent as messages. */
  refusedFrom: z.number().optional(),
  /** Those pages could not be attached as a file either. */
  unattached: z.boolean().optional(),
  /** How often the closing line, which says what became of them, was refused too. */
  refusedLines: z.number().optional(),
  /** The platform's latest reason. */
  problem: z.string().optional(),
});
export type Layout = z.infer<typeof Layout>;

export const layoutFor = (stored: Layout | undefined, version: string): Layout =>
  stored?.version === version ? stored : { sizes: stored?.sizes ?? [], version };
