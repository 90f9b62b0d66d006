import { z } from "zod";

export const qualified = (id: string): string => `discord:${id}`;

const list = <Item extends z.ZodType>(item: Item) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
const Text = z.string().nullish();

export const Identified = z.object({ id: z.string() });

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

export const Channel = z.object({ id: z.string(), type: z.number(), guild_id: Text, parent_id: Text });
export type Channel = z.infer<typeof Channel>;

const Component = z.object({
  id: z.number().nullish(),
  content: Text,
  value: Text,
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
  components.flatMap((each) => [each, ...flatten(each.components ?? (each.component ? [each.component] : []))]);

const Embed = z.object({
  author: z.object({ name: Text }).nullish(),
  title: Text,
  url: Text,
  description: Text,
  fields: list(z.object({ name: z.string(), value: z.string() })),
  footer: z.object({ text: Text }).nullish(),
});

const Body = z.object({
  content: z.string().default(""),
  embeds: list(Embed),
  components: list(Component),
  attachments: list(
    z.object({ id: z.string(), filename: z.string(), size: z.number(), url: z.string(), content_type: Text }),
  ),
  mentions: list(User.extend({ member: Member.optional() })),
});
export type Body = z.infer<typeof Body>;

export const Message = Body.extend({
  id: z.string(),
  type: z.number(),
  channel_id: z.string(),
  guild_id: Text,
  timestamp: z.string().transform((time) => Date.parse(time)),
  author: User,
  member: Member.optional(),
  webhook_id: Text,
  nonce: z.union([z.string(), z.number()]).nullish(),
  mention_roles: list(z.string()),
  message_snapshots: list(z.object({ message: Body })),
  referenced_message: z.unknown().optional(),
});
export type Message = z.infer<typeof Message>;

export const Reaction = z.object({
  user_id: z.string(),
  channel_id: z.string(),
  message_id: z.string(),
  guild_id: Text,
  member: Member.optional(),
  emoji: z.object({ name: Text }),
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
    options: list(z.object({ value: z.unknown().optional() })),
    custom_id: z.string().default(""),
    values: list(z.string()),
    components: list(Component),
  }),
});
export type Interaction = z.infer<typeof Interaction>;
