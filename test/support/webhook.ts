import { story } from "./story.ts";

export const TOKEN = "hook-token-0123456789";

/** The messages that the bot posted in channels, each of which opens a thread. */
export const rootsIn = (chat) =>
  chat.messages.filter(({ author, thread, privateTo }) => author === "self" && !thread && !privateTo);

/** A story whose bot has the webhook `alerts`. */
export async function withWebhook(platform, work: object = { prompt: "Triage this alert." }, options = {}) {
  const world = await story(platform, {
    config: ({ chat }) => ({
      runbooks: "./runbooks",
      triggers: { alerts: { webhook: { token: TOKEN }, channel: chat.channels[0], ...work } },
    }),
    ...options,
  });
  const post = (body, { token = TOKEN, name = "alerts" } = {}) =>
    fetch(`${world.bot.url}/hooks/${name}`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, connection: "close" },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
  return { ...world, post, roots: () => rootsIn(world.chat) };
}
