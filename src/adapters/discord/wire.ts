import { z } from "zod";

export const qualified = (id: string): string => `discord:${id}`;

const list = <Item extends z.ZodType>(item: Item) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
const Text = z.string().nullish();
const Time = z.string().transform((time) => Date.parse(time));

export const Identified = z.object({ id: z.string() });
export const Named = Identified.extend({ name: z.string() });
export type Named = z.infer<typeof Named>;

export const Application = Named.extend({
  flags: z.number().optional(),
  bot_public: z.boolean().nullish(),
  interactions_endpoint_url: Text,
});
export type Application = z.infer<typeof Application>;

export const User = z.object({ id: z.string(), username: z.string(), global_name: Text, bot: z.boolean().nullish() });
export type User = z.infer<typeof User>;

export const Member = z.object({
  user: User.optional(),
  nick: Text,
  roles: list(z.string()),
  pending: z.boolean().nullish(),
  flags: z.number().nullish(),
});
export type Member = z.infer<typeof Member>;

export const nameOf = (user: User, member?: Member): string => member?.nick ?? user.global_name ?? user.username;

export const Channel = z.object({
  id: z.string(),
  type: z.number(),
  guild_id: Text,
  parent_id: Text,
  name: Text,
  owner_id: Text,
  applied_tags: z.array(z.string()).nullish(),
});
export type Channel = z.infer<typeof Channel>;

const Media = z.object({ url: z.string(), proxy_url: Text, content_type: Text, attachment_id: Text });
export type Media = z.infer<typeof Media>;
/** Media of an unexpected shape is dropped, so that the rest of the message is still read. */
const Shown = Media.optional().catch(undefined);

const Component = z.object({
  id: z.number().nullish(),
  content: Text,
  custom_id: Text,
  value: Text,
  values: z.array(z.string()).nullish(),
  label: Text,
  url: Text,
  media: Shown,
  file: Shown,
  items: list(z.object({ media: Shown })),
  get accessory() {
    return Component.optional();
  },
  get components() {
    return z.array(Component).optional();
  },
  get component() {
    return Component.optional();
  },
});
type Component = z.infer<typeof Component>;

/** The components and all that they hold, in reading order. */
export const flatten = (components: Component[]): Component[] =>
  components.flatMap((each) => [
    each,
    ...flatten([each.components, each.component, each.accessory].flatMap((inner) => inner ?? [])),
  ]);

const Embed = z.object({
  type: Text,
  image: Shown,
  author: z.object({ name: Text }).nullish(),
  title: Text,
  url: Text,
  description: Text,
  fields: list(z.object({ name: z.string(), value: z.string() })),
  footer: z.object({ text: Text }).nullish(),
});

const PollMedia = z.object({ text: Text, emoji: z.object({ name: Text }).nullish() });
const Poll = z.object({
  question: PollMedia,
  answers: list(z.object({ answer_id: z.number().nullish(), poll_media: PollMedia })),
  results: z.object({ answer_counts: list(z.object({ id: z.number(), count: z.number() })) }).nullish(),
});

const Body = z.object({
  content: z.string().default(""),
  embeds: list(Embed),
  components: list(Component),
  attachments: list(
    z.object({ id: z.string(), filename: z.string(), size: z.number(), url: z.string(), content_type: Text }),
  ),
  mentions: list(User.extend({ member: Member.optional() })),
  mention_channels: list(Named),
  sticker_items: list(z.object({ name: z.string() })),
  poll: Poll.nullish(),
});
export type Body = z.infer<typeof Body>;

export const Message = Body.extend({
  id: z.string(),
  type: z.number(),
  channel_id: z.string(),
  guild_id: Text,
  timestamp: Time,
  edited_timestamp: Time.nullish(),
  author: User,
  member: Member.optional(),
  webhook_id: Text,
  application_id: Text,
  thread: z.object({ message_count: z.number().nullish() }).nullish(),
  nonce: z.union([z.string(), z.number()]).nullish(),
  mention_roles: list(z.string()),
  mention_everyone: z.boolean().nullish(),
  message_reference: z.object({ message_id: Text }).nullish(),
  message_snapshots: list(z.object({ message: Body })),
  /** Null if it was deleted, and missing if Discord did not look it up. */
  referenced_message: z.unknown().optional(),
});
export type Message = z.infer<typeof Message>;

/** One message or, in bulk, several. */
export const Deletion = z.object({ id: Text, ids: list(z.string()), channel_id: z.string(), guild_id: Text });

/** It names no user when a moderator removes everybody's reactions, and no emoji when that is all of them. */
export const Reaction = z.object({
  user_id: z.string().optional(),
  message_author_id: Text,
  channel_id: z.string(),
  message_id: z.string(),
  guild_id: Text,
  member: Member.optional(),
  emoji: z.object({ name: Text }).optional(),
});

export const Interaction = z.object({
  id: z.string(),
  application_id: z.string(),
  token: z.string(),
  type: z.number(),
  guild_id: Text,
  channel: Channel,
  member: Member.optional(),
  user: User.optional(),
  data: z.object({
    name: z.string().default(""),
    options: list(
      z.object({ name: z.string().default(""), value: z.unknown().optional(), focused: z.boolean().nullish() }),
    ),
    /** Of a message command: the message's id, and the message under that id. */
    target_id: Text,
    resolved: z.object({ messages: z.record(z.string(), z.unknown()).nullish() }).nullish(),
    custom_id: z.string().default(""),
    values: list(z.string()),
    components: list(Component),
  }),
});
export type Interaction = z.infer<typeof Interaction>;
