import type { FetchLike } from "@modelcontextprotocol/client";
import { proxiedFetch } from "../../../base/proxy.ts";

const [LINE_FEED, RETURN] = [10, 13];

/** Counts the bytes of the current message. In an event stream, an empty line starts the next. */
function messageCounter(isEventStream: boolean): (chunk: Uint8Array) => number {
  let [bytes, lineIsEmpty] = [0, true];
  return (chunk) => {
    bytes += chunk.length;
    if (!isEventStream) return bytes;
    for (let at = 0; at < chunk.length; at++) {
      if (chunk[at] === RETURN) continue;
      if (chunk[at] === LINE_FEED && lineIsEmpty) bytes = chunk.length - at;
      lineIsEmpty = chunk[at] === LINE_FEED;
    }
    return bytes;
  };
}

/**
 * Fetches through the proxy. A body fails with the error from `tooLarge` once it passes `maxBytes`, counted after
 * decompression. With `streams`, each event of an event stream may be that large.
 */
export const limitedFetch =
  (maxBytes: number, tooLarge: () => Error, streams = false): FetchLike =>
  async (url, init) => {
    const response = await proxiedFetch(url, init);
    if (!response.body) return response;
    const type = response.headers.get("content-type") ?? "";
    const count = messageCounter(streams && response.ok && /^text\/event-stream\s*(;|$)/i.test(type));
    const limit = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, body) => (count(chunk) > maxBytes ? body.error(tooLarge()) : body.enqueue(chunk)),
    });
    return new Response(response.body.pipeThrough(limit), response);
  };
