import { createHash } from "node:crypto";
import { z } from "zod";

/** One entry of the trail: the records of one session up to, not including, the position `upTo` of its log. */
export const Link = z.object({
  session: z.string(),
  channel: z.string(),
  thread: z.string(),
  upTo: z.number(),
  // Kept as written, since the hash covers their very bytes.
  records: z.array(z.unknown()),
  hash: z.string(),
});
export type Link = z.infer<typeof Link>;

/** How the `session` of an erasure's link starts. No thread has such an id, so no tool call can pass for an erasure. */
export const ERASURE = "erasure:";

const Vouching = z.object({ args: z.object({ entries: z.array(z.string()) }) });

/** The links that an erasure has rewritten, each as `position:hash`, with the hash that it must have now. */
export const vouchedBy = ({ session, records }: Link): string[] =>
  session.startsWith(ERASURE) ? records.flatMap((record) => Vouching.safeParse(record).data?.args.entries ?? []) : [];

export const hashOf = (previous: string, { session, channel, thread, upTo, records }: Omit<Link, "hash">) =>
  createHash("sha256")
    .update(JSON.stringify([previous, session, channel, thread, upTo, records]))
    .digest("hex");
