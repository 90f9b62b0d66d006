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
const Reaction = z.object({
  type: z.enum(["reaction_added", "reaction_removed"]),
  user: z.string(),
  reaction: z.string(),
  item: z.object({ channel: z.string(), ts: z.string() }),
  item_user: z.string().optional().catch(undefined),
  event_ts: z.coerce.number().optional().catch(undefined),
});
const Event = z.discriminatedUnion("type", [MessageEvent, Reaction]);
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

const RATINGS = new Map<string, "up" | "down">([
  ["+1", "up"],
  ["thumbsup", "up"],
  ["-1", "down"],
  ["thumbsdown", "down"],
]);

function meaningOf(event: z.infer<typeof Reaction>, self: Identity): Inbound | undefined {
  const { user, item, item_user: author, event_ts: seconds } = event;
  if (user === self.user_id) return undefined;
  const [name = "", tone = ""] = event.reaction.split("::");
  const added = event.type === "reaction_added";
  const where = { user: slackId(user), channel: slackId(item.channel), message: item.ts };
  if (name === "octagonal_sign" && added) return { type: "stop", ...where };
  const rating = RATINGS.get(name);
  if (!rating || (author && author !== self.user_id)) return undefined;
  const at = seconds ? seconds * 1000 : undefined;
  return { type: "feedback", ...where, emoji: rating + tone, rating: added ? rating : undefined, at };
}

/** Hands on messages, edits, deletions and reactions, in the order in which each channel's arrived. */
export function listenToEvents(app: App, receive: Receive, self: Identity, reader: MessageReader): void {
  const order = new KeyedMutex();

  async function translate(event: z.infer<typeof Event>): Promise<Inbound | undefined> {
    if ("reaction" in event) return meaningOf(event, self);
    const deleted = deletedBy(event);
    if (deleted) {
      const thread = event.previous_message && threadOf(event.previous_message, event.channel);
      return { type: "deleted", channel: slackId(event.channel), message: deleted, thread };
    }
    const message = writtenIn(event, self);
    return message && { type: "message", ...(await reader.read(message, event.channel)) };
  }

  app.event(/^(message|app_mention|reaction_added|reaction_removed)$/, async ({ body }) => {
    const event = Event.safeParse(body.event).data;
    if (!event) return;
    await order.run(
      async () => {
        const inbound = await translate(event);
        // Not awaited: a stop must not queue behind the handling of an earlier message.
        if (inbound) void receive(inbound);
      },
      "reaction" in event ? event.item.channel : event.channel,
    );
  });
}
