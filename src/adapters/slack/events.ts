import type { App } from "@slack/bolt";
import { z } from "zod";
import { Turns } from "../../base/async.ts";
import type { Inbound, Receive } from "../../channels/adapter.ts";
import { type Identity, slackId } from "./api.ts";
import { chatMessage, isSpoken, SlackMessage } from "./messages.ts";
import type { People } from "./people.ts";

const Event = z.discriminatedUnion("type", [
  SlackMessage.extend({
    type: z.enum(["message", "app_mention"]),
    channel: z.string(),
    edited: z.unknown().optional(),
  }),
  z.object({
    type: z.literal("reaction_added"),
    user: z.string(),
    reaction: z.string().regex(/^octagonal_sign(::skin-tone-\d)?$/),
    item: z.object({ channel: z.string(), ts: z.string() }),
  }),
]);

/** Hands on messages and stop signs, in the order in which each channel's arrived. */
export function listenToEvents(app: App, receive: Receive, self: Identity, people: People): void {
  const turns = new Turns();

  async function translate(event: z.infer<typeof Event>): Promise<Inbound | undefined> {
    if (event.type === "reaction_added") {
      if (event.user === self.user_id) return undefined;
      return { type: "stop", user: slackId(event.user), channel: slackId(event.item.channel), message: event.item.ts };
    }
    // Editing a mention fires app_mention again.
    if (event.edited || !isSpoken(event)) return undefined;
    return { type: "message", ...(await chatMessage(event, event.channel, self, people)) };
  }

  app.event(/^(message|app_mention|reaction_added)$/, async ({ body }) => {
    const event = Event.safeParse(body.event).data;
    if (!event) return;
    await turns.take(
      async () => {
        const inbound = await translate(event);
        // Not awaited: a stop must not queue behind the handling of an earlier message.
        if (inbound) void receive(inbound);
      },
      event.type === "reaction_added" ? event.item.channel : event.channel,
    );
  });
}
