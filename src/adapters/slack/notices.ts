import type { Notice } from "../../channels/adapter.ts";
import { type Api, postTo, TIMEOUT_MS } from "./api.ts";
import { render, sendView } from "./render.ts";

/** Who clicked or typed a command, and where. The ids are bare. */
export interface Recipient {
  user: string;
  channel: string;
  thread?: string;
  responseUrl?: string;
}

/** Shows a notice to one person alone. Where the bot may not post, the interaction's response URL still works. */
export async function notify(api: Api, recipient: Recipient, notice: Notice = []): Promise<void> {
  const { user, channel, thread: thread_ts, responseUrl } = recipient;
  for (const text of notice) {
    try {
      await sendView({ text }, (content) => api.send("chat.postEphemeral", { channel, user, thread_ts, ...content }));
    } catch (error) {
      if (!responseUrl) throw error;
      const respond = (formatted: boolean) => {
        // Without replace_original: false, the notice would take the place of the card.
        const body = { response_type: "ephemeral", replace_original: false, thread_ts, ...render({ text }, formatted) };
        return postTo("a private reply", responseUrl, JSON.stringify(body), TIMEOUT_MS);
      };
      await respond(true).catch(() => respond(false));
    }
  }
}
