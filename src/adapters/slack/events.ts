import type { App } from "@slack/bolt";
import { z } from "zod";
import { KeyedMutex } from "../../base/async.ts";
import type { Inbound, Receive } from "../../channels/adapter.ts";
import { type Identity, slackId } from "./api.ts";
import { authorOf, isSpoken, SlackMessage, threadOf } from "./messages.ts";
import type { MessageReader } from "./reader.ts";

const MessageEvent = SlackMessage.extend({
  type: z.enum(["message", "app_mention"]),
  channel: z.string(),
  /** Of a change or a deletion. */
  message: SlackMessage.optional().catch(undefined),
  previous_message: SlackMessage.optional().catch(undefined),
  deleted_ts: z.string().optional(),
});
const StopSign = z.object({
  type: z.literal("reaction_added"),
  user: z.string(),
  reaction: z.string().regex(/^octagonal_sign(::skin-tone-\d)?$/),
  item: z.object({ channel: z.string(), ts: z.string() }),
});
const Event = z.discriminatedUnion("type", [MessageEvent, StopSign]);
type MessageEvent = z.infer<typeof MessageEvent>;

/** The id of the message that an event deletes. A root with replies is not removed, but changed into a tombstone. */
const deletedBy = ({ message, deleted_ts }: MessageEvent) =>
  message?.subtype === "tombstone" ? message.ts : deleted_ts;

/** The message that an event posts or edits. Editing a mention fires both message_changed and app_mention. */
function writtenIn(event: MessageEvent, self: Identity): SlackMessage | undefined {
  const changed = event.subtype === "message_changed";
  const message = changed ? event.message : event;
  if (!message || !isSpoken(message)) return undefined;
  const { edited, user } = message;
  if (!changed && !edited) return message;
  // A link preview or a new reply also changes a message, and leaves the mark of an earlier edit as it was.
  if (!edited || edited.ts === event.previous_message?.edited?.ts) return undefined;
  return authorOf(message, self).kind === "person" && (edited.user ?? user) === user ? message : undefined;
}

/** Hands on messages, edits, deletions and stop signs, in the order in which each channel's arrived. */
export function listenToEvents(app: App, receive: Receive, self: Identity, reader: MessageReader): void {
  const order = new KeyedMutex();

  async function translate(event: z.infer<typeof Event>): Promise<Inbound | undefined> {
    if (event.type === "reaction_added") {
      if (event.user === self.user_id) return undefined;
      return { type: "stop", user: slackId(event.user), channel: slackId(event.item.channel), message: event.item.ts };
    }
    const deleted = deletedBy(event);
    if (deleted) {
      const thread = event.previous_message && threadOf(event.previous_message, event.channel);
      return { type: "deleted", channel: slackId(event.channel), message: deleted, thread };
    }
    const message = writtenIn(event, self);
    return message && { type: "message", ...(await reader.read(message, event.channel)) };
  }

  app.event(/^(message|app_mention|reaction_added)$/, async ({ body }) => {
    const event = Event.safeParse(body.event).data;
    if (!event) return;
    await order.run(
      async () => {
        const inbound = await translate(event);
        // Not awaited: a stop must not queue behind the handling of an earlier message.
        if (inbound) void receive(inbound);
      },
      event.type === "reaction_added" ? event.item.channel : event.channel,
    );
  });
}
