import { type Dispatcher, fetch, type Response } from "undici";
import { untilAborted } from "../../../base/deadline.ts";
import { messageOf } from "../../../base/errors.ts";
import { type AddressCheck, checkUrl } from "./guard.ts";
import { proxyAdvice, routeTo } from "./route.ts";

const MOST_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];
const HEADERS = { "user-agent": "Threadhand", accept: "text/markdown, text/html;q=0.9, */*;q=0.8" };

export interface Download {
  url: string;
  status: number;
  contentType: string;
  body: Buffer;
  /** There was more than `maxBytes`. */
  cut: boolean;
}

/** Counts bytes after decompression, so a small download cannot swell past the limit. */
async function readUpTo(response: Response, maxBytes: number) {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > maxBytes) break;
  }
  return { body: Buffer.concat(chunks, Math.min(bytes, maxBytes)), cut: bytes > maxBytes };
}

/** With `isListed`, it follows redirects only to the URLs that pass. */
export async function download(
  written: string,
  allowed: AddressCheck,
  maxBytes: number,
  signal: AbortSignal,
  isListed?: (url: string) => boolean,
) {
  // Sockets skip the look-up for an IP, so every hop also passes `checkUrl`, and redirects are followed by hand.
  let dispatcher: Dispatcher | undefined;
  try {
    let url = checkUrl(written, allowed);
    for (let hop = 0; hop <= MOST_REDIRECTS; hop++) {
      await dispatcher?.destroy();
      dispatcher = await untilAborted(routeTo(url, allowed), signal);
      const response = await fetch(url, { dispatcher, signal, redirect: "manual", headers: HEADERS });
      const { status, headers } = response;
      const location = REDIRECTS.includes(status) && headers.get("location");
      if (!location) {
        const contentType = headers.get("content-type") ?? "";
        return { url: url.href, status, contentType, ...(await readUpTo(response, maxBytes)) } satisfies Download;
      }
      await response.body?.cancel();
      url = checkUrl(location, allowed, url);
      if (isListed?.(url.href) === false) throw new Error(`It redirects to ${url.href}, which is not a listed URL.`);
    }
    throw new Error(`It redirects more than ${MOST_REDIRECTS} times.`);
  } catch (error) {
    let cause = error;
    // A proxy's refusal of a tunnel is wrapped twice.
    while (cause instanceof Error && cause.cause) cause = cause.cause;
    const reason = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
    throw new Error(`Not fetched: ${reason}${proxyAdvice(reason)}`);
  } finally {
    await dispatcher?.destroy();
  }
}
