import type { App } from "@slack/bolt";
import { z } from "zod";
import { escapeMarkdown } from "../../base/markdown.ts";
import { PlatformError, type Receive } from "../../channels/adapter.ts";
import { type Api, refusedWith, slackId } from "./api.ts";
import { SlackMessage } from "./messages.ts";
import { notify } from "./notices.ts";
import type { MessageReader } from "./reader.ts";

/** Its `callback_id` in the manifest. */
const ASK = "threadhand_ask";

const Id = z.object({ id: z.string() });
const Shortcut = z.object({
  user: Id,
  channel: Id,
  trigger_id: z.string(),
  response_url: z.string().optional(),
  message: SlackMessage,
});

/** Hands on "Ask Threadhand" from a message's menu. */
export function listenToShortcut(app: App, receive: Receive, api: Api, reader: MessageReader): void {
  /** Slack offers the shortcut everywhere, also where the bot could not post the answer. */
  const whyNotIn = (channel: string, ts: string) =>
    api.send("conversations.replies", { channel, ts, limit: 1 }).then(
      () => undefined,
      (error) =>
        error instanceof PlatformError && refusedWith(error, ["not_in_channel", "channel_not_found"])
          ? [`I cannot answer here. ${escapeMarkdown(error.message)}`]
          : undefined,
    );

  app.shortcut({ callback_id: ASK, type: "message_action" }, async ({ ack, body }) => {
    await ack();
    const { user, channel, trigger_id: id, response_url: responseUrl, message } = Shortcut.parse(body);
    const notice =
      (await whyNotIn(channel.id, message.ts)) ??
      (await receive({ type: "ask", id, user: slackId(user.id), message: await reader.read(message, channel.id) }));
    const thread = message.thread_ts === message.ts ? undefined : (message.thread_ts ?? undefined);
    await notify(api, { user: user.id, channel: channel.id, thread, responseUrl }, notice);
  });
}
