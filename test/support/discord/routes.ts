import type { Saying } from "../platform.ts";
import { type Content, demand, demandText, EPHEMERAL, flatten, LOADING, Refusal } from "./content.ts";
import { BOT, nameOf, TEXT, user } from "./guild.ts";
import type { Interaction, World } from "./world.ts";

// biome-ignore lint/suspicious/noExplicitAny: each route reads its own JSON
type Request = { body: any; files: Saying["files"]; query: URLSearchParams };
type Handler = (world: World, ids: string[], request: Request) => unknown;

function refuse(...refusal: ConstructorParameters<typeof Refusal>): never {
  throw new Refusal(...refusal);
}

function changeable(world: World, channelId: string, id: string) {
  const message = world.message(channelId, id);
  return world.getChannel(channelId).thread_metadata?.archived ? refuse(400, 50083, "Thread is archived") : message;
}

function own(world: World, channelId: string, id: string) {
  const message = changeable(world, channelId, id);
  demand(message.shown.author === "self", "the bot changes only its own messages");
  return message;
}

function unlocked(world: World, id: string) {
  return world.getChannel(id).thread_metadata?.locked ? refuse(403, 160005, "Thread is locked") : world.getChannel(id);
}

function respond(world: World, interaction: Interaction, body: Content) {
  const privateTo = (body.flags ?? 0) & EPHEMERAL ? interaction.user : undefined;
  return world.post(interaction.channel, body, { privateTo });
}

function answered(world: World, token: string): Interaction {
  const interaction = world.interactions.get(token);
  return interaction?.answered ? interaction : refuse(404, 10015, "Unknown Webhook", "a follow-up follows a response");
}

const original = (world: World, token: string) =>
  answered(world, token).original ?? refuse(404, 10008, "Unknown Message");

const callback: Handler = (world, [, token], { body: { type, data } }) => {
  const interaction = world.interactions.get(token) ?? refuse(404, 10062, "Unknown interaction");
  demand(!interaction.answered, "an interaction gets one response");
  if (type === 4) interaction.original = respond(world, interaction, data);
  else if (type === 5) interaction.original = respond(world, interaction, { flags: data.flags | LOADING });
  else if (type === 9 && interaction.type !== 5) {
    demandText(data.title, 45, "a dialog's title");
    demandText(data.custom_id, 100, "a custom_id");
    for (const { type, label } of flatten(data.components)) if (type === 18) demandText(label, 45, "a field's label");
    demand(data.components.length >= 1 && data.components.length <= 5, "a dialog has one to five fields");
    interaction.dialog = data;
  } else if (interaction.type === 4) {
    demand(type === 8 && data.choices.length <= 25, "autocomplete is answered with up to 25 choices");
    for (const text of data.choices.flatMap(Object.values)) demandText(text, 100, "a choice");
    interaction.choices = data.choices;
  } else demand(type === 6 && interaction.message, "the response suits the interaction");
  interaction.answered = true;
  interaction.ack.settle();
};

/** By method and path, with `*` for each id: the kind of call, and what it does. */
export const ROUTES: Record<string, [string, Handler]> = {
  "GET /gateway/bot": [
    "setup",
    (world) => ({
      url: world.gateway.url,
      shards: 1,
      session_start_limit: { total: 1000, remaining: world.loginsLeft, reset_after: 86_400_000, max_concurrency: 1 },
    }),
  ],
  "GET /applications/@me": [
    "setup",
    (world) => ({ id: BOT, name: "threadhand", flags: world.contentIntent ? 1 << 19 : 0, bot_public: world.publicBot }),
  ],
  "GET /applications/*/commands": [
    "setup",
    (world) => world.commands.map((command) => ({ type: 1, description: "", ...command, id: BOT })),
  ],
  "PUT /applications/*/commands": [
    "setup",
    (world, _, { body }) => {
      const slashed = (body as World["commands"]).filter(({ type = 1 }) => type === 1);
      for (const { name, description } of slashed.flatMap((each) => [each, ...(each.options ?? [])])) {
        demand(/^[-_a-z0-9]{1,32}$/.test(name), "a command's name is short and in lower case");
        demandText(description, 100, "a command's description");
      }
      world.commands = body;
      return body;
    },
  ],
  "GET /users/@me": ["setup", () => user("self")],
  "GET /users/@me/guilds": ["setup", (world) => world.guilds.map(({ id, name }) => ({ id, name }))],
  "GET /guilds/*/roles": ["setup", (world, [id]) => world.guild(id).roles],
  "GET /guilds/*/channels": ["setup", (world, [id]) => world.guild(id).channels],
  "GET /users/*": ["lookup", (_, [id]) => user(nameOf(id) ?? refuse(404, 10013, "Unknown User"))],
  "GET /guilds/*/members/*": [
    "lookup",
    (world, [, id]) => world.member(nameOf(id) ?? refuse(404, 10007, "Unknown Member")),
  ],
  "GET /channels/*": ["lookup", (world, [id]) => world.getChannel(id)],
  "GET /channels/*/thread-members/*": [
    "lookup",
    (world, [id, user_id]) =>
      world.getChannel(id).members?.includes(user_id) ? { id, user_id } : refuse(404, 10007, "Unknown Member"),
  ],
  "PATCH /channels/*": [
    "open",
    (world, [id], { body }) => {
      Object.assign(unlocked(world, id).thread_metadata ?? {}, body);
      return world.getChannel(id);
    },
  ],
  "POST /channels/*/messages/*/threads": [
    "open",
    (world, [channelId, id], { body }) => {
      if (world.getChannel(channelId).type !== TEXT) refuse(400, 50024, "Cannot execute action on this channel type");
      world.message(channelId, id);
      demandText(body.name, 100, "a thread's name");
      if (world.channelsById.has(id)) refuse(400, 160004, "A thread has already been created for this message");
      return world.startThread(id, channelId, body.name, true, { owner_id: BOT });
    },
  ],
  "GET /channels/*/messages": [
    "history",
    (world, [channelId], { query }) => {
      const [timeline, before, limit] = [
        world.timeline(world.getChannel(channelId).id),
        query.get("before"),
        Number(query.get("limit") ?? 50),
      ];
      demand(limit <= 100, "a page holds up to 100 messages");
      const end = before ? timeline.findLastIndex(({ id }) => BigInt(id) < BigInt(before)) + 1 : timeline.length;
      return timeline
        .slice(Math.max(0, end - limit), end)
        .reverse()
        .map((raw) => world.fetched(raw));
    },
  ],
  "GET /channels/*/messages/*": [
    "history",
    (world, [channelId, id]) => world.fetched(world.message(channelId, id).raw),
  ],
  "POST /channels/*/messages": [
    "post",
    (world, [channelId], { body, files }) => {
      if (files?.some(({ content }) => content.length > 10 * 1024 * 1024))
        refuse(413, 40005, "Request entity too large");
      const { message_reference } = body;
      const target =
        message_reference && world.timeline(channelId).find(({ id }) => id === message_reference.message_id);
      demand(
        target || (message_reference?.fail_if_not_exists ?? !!message_reference) === false,
        "a reply's target exists",
      );
      const extra = target && { type: 19, message_reference, referenced_message: target };
      const stored =
        (body.enforce_nonce && world.nonces.get(body.nonce)) ||
        world.post(unlocked(world, channelId), body, { files, extra });
      if (body.nonce) world.nonces.set(body.nonce, stored);
      return stored.raw;
    },
  ],
  "PATCH /channels/*/messages/*": [
    "edit",
    (world, [channelId, id], { body }) => {
      world.change(own(world, channelId, id), body);
      return world.fetched(world.message(channelId, id).raw);
    },
  ],
  "DELETE /channels/*/messages/*": ["remove", (world, [channelId, id]) => world.remove(own(world, channelId, id))],
  "PUT /channels/*/messages/*/reactions/*/@me": [
    "react",
    (world, [channelId, id, emoji]) => {
      const { shown } = changeable(world, channelId, id);
      demand(/^\p{Emoji}/u.test(emoji), "a reaction is an emoji");
      if (!shown.reactions.includes(emoji)) shown.reactions.push(emoji);
      shown.reactedAt ??= performance.now();
    },
  ],
  "POST /channels/*/typing": [
    "status",
    (world, [id]) =>
      void world.signs.push({
        at: performance.now(),
        channel: id,
        thread: world.getChannel(id).thread_metadata && id,
        on: true,
      }),
  ],
  "POST /interactions/*/*/callback": ["interaction", callback],
  "POST /webhooks/*/*": [
    "interaction",
    (world, [, token], { body }) => respond(world, answered(world, token), body).raw,
  ],
  "PATCH /webhooks/*/*/messages/@original": [
    "interaction",
    (world, [, token], { body }) => {
      world.change(original(world, token), body);
      return original(world, token).raw;
    },
  ],
  "DELETE /webhooks/*/*/messages/@original": [
    "interaction",
    (world, [, token]) => world.remove(original(world, token)),
  ],
};
