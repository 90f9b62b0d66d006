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

export const hashOf = (previous: string, { session, channel, thread, upTo, records }: Omit<Link, "hash">) =>
  createHash("sha256")
    .update(JSON.stringify([previous, session, channel, thread, upTo, records]))
    .digest("hex");
