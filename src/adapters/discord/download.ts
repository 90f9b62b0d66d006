import { proxiedFetch } from "../../base/proxy.ts";
import { type Attachment, PlatformError } from "../../channels/adapter.ts";
import type { Api } from "./api.ts";
import { toPlatformError } from "./errors.ts";
import { filesOf } from "./files.ts";
import { Routes } from "./sdk.ts";
import { Message } from "./wire.ts";

const STALL_MS = 30_000;

/** A file's address expires, so its source also names the message, from which a new address can be fetched. */
export const sourceOf = (message: Message, file: { id: string; url: string }): string =>
  [message.channel_id, message.id, file.id, file.url].join(" ");

export async function download(api: Api, { name, source }: Attachment): Promise<AsyncIterable<Uint8Array>> {
  const [channel = "", id = "", file, ...url] = source.split(" ");
  const content = await get(url.join(" "));
  if (content) return content;
  const message = await api.read(Message, "GET", Routes.channelMessage(channel, id));
  const renewed = filesOf(message).find((each) => each.id === file);
  const retried = renewed && (await get(renewed.url));
  if (retried) return retried;
  throw new PlatformError("refused", `Discord no longer serves ${name}. Attach it again.`);
}

/** Undefined if the address is refused. It is signed, so no token goes with it. */
async function get(url: string): Promise<AsyncIterable<Uint8Array> | undefined> {
  const stalled = new AbortController();
  const timer = setTimeout(() => stalled.abort(), STALL_MS).unref();
  async function* chunks(body: AsyncIterable<Uint8Array> | undefined) {
    try {
      for await (const chunk of body ?? []) {
        timer.refresh();
        yield chunk;
      }
    } catch (error) {
      throw toPlatformError(error);
    } finally {
      clearTimeout(timer);
    }
  }
  try {
    const { ok, status, body, headers } = await proxiedFetch(url, { signal: stalled.signal });
    // `values` locks the stream now. fetch empties an unlocked one when its Response is collected as garbage.
    if (ok) return chunks(body?.values());
    await body?.cancel();
    if (status >= 500) throw new Error(`HTTP ${status}`);
    const waitMs = Number(headers.get("retry-after")) * 1000 || undefined;
    if (status === 429) throw new PlatformError("limited", "Discord's rate limit was reached.", waitMs);
    clearTimeout(timer);
    return undefined;
  } catch (error) {
    clearTimeout(timer);
    throw toPlatformError(error);
  }
}
