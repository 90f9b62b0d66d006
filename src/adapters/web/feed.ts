import { isDeepStrictEqual } from "node:util";
import type { SSEStreamingApi } from "hono/streaming";
import { Wakeup } from "../../base/async.ts";
import type { Target } from "../../base/place.ts";
import type { ActivityCounter } from "./activity.ts";
import type { WebChat } from "./chat.ts";
import type { Activity, Change, Site, Update } from "./protocol.ts";

/** Keeps a proxy from closing a quiet stream. */
const HEARTBEAT_MS = 20_000;

/** A later change with the same key replaces this one. Undefined if a page that shows `target` does not need it. */
function keyOf(change: Change, { channel, thread }: Target): string | undefined {
  switch (change.type) {
    case "summary":
      return change.summary.root.channel === channel ? `summary ${change.summary.root.id}` : undefined;
    case "message":
      return change.message.channel === channel && change.message.thread === thread ? change.message.id : undefined;
    case "removed":
      return change.channel === channel ? change.id : undefined;
  }
}

interface FeedDeps {
  chat: WebChat;
  counter: ActivityCounter;
  site: Site;
  target: Target;
  count: number;
  closing: AbortSignal;
}

/** Sends what one page shows, then each change to it. A slow reader skips redraws, and so holds little memory. */
export async function feed(stream: SSEStreamingApi, deps: FeedDeps): Promise<void> {
  const { chat, counter, site, target, count, closing } = deps;
  const pending = new Map<string, Change>();
  const wakeup = new Wakeup();
  let sentAt = 0;
  function write(text: string) {
    sentAt = Date.now();
    return stream.write(text);
  }
  const send = (update: Update) => write(`data: ${JSON.stringify(update)}\n\n`);

  // Watching starts before the snapshot is read, so nothing falls between them.
  const unwatch = chat.watch((change) => {
    const key = keyOf(change, target);
    if (key !== undefined) {
      pending.delete(key);
      pending.set(key, change);
    }
    // A change in any channel may alter the activity.
    wakeup.notify();
  });
  let sentActivity: Activity | undefined;
  async function sendActivity() {
    const activity = await counter.read();
    if (!isDeepStrictEqual(activity, sentActivity)) await send({ type: "activity", activity });
    sentActivity = activity;
  }
  stream.onAbort(wakeup.notify);
  closing.addEventListener("abort", wakeup.notify);
  try {
    const { channel, thread } = target;
    const messages = thread ? await chat.thread({ channel, thread }) : [];
    await send({ type: "snapshot", site, channel, messages, ...(await chat.channel(channel, count)) });
    while (!stream.aborted && !closing.aborted) {
      await sendActivity();
      await wakeup.wait(HEARTBEAT_MS);
      const changes = [...pending.values()];
      pending.clear();
      if (Date.now() - sentAt >= HEARTBEAT_MS / 2) await write(":\n\n");
      for (const change of changes) await send(change);
    }
  } finally {
    unwatch();
    closing.removeEventListener("abort", wakeup.notify);
  }
}
