import { createHash, timingSafeEqual } from "node:crypto";
import type { Context } from "hono";

/** A body over the limit is read and dropped, up to this much, so that its connection can be used again. */
const MOST_DROPPED_BYTES = 64 * 2 ** 20;

const hash = (text: string) => createHash("sha256").update(text).digest();

/** It takes the same time wherever the two differ. */
export const isSameSecret = (given: string | undefined, secret: string): boolean =>
  given !== undefined && timingSafeEqual(hash(given), hash(secret));

export const bearerOf = ({ headers }: Request): string | undefined =>
  /^Bearer\s+(.+)$/i.exec(headers.get("authorization") ?? "")?.[1];

/** Undefined if it is over `maxBytes`. */
export async function bodyOf(context: Context, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of context.req.raw.body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    if (size <= maxBytes) chunks.push(chunk);
    if (size <= maxBytes + MOST_DROPPED_BYTES) continue;
    context.header("connection", "close");
    break;
  }
  return size > maxBytes ? undefined : Buffer.concat(chunks);
}
