import { ACK_MS } from "../platform-server.ts";
import { check, type Json, refuse } from "./screen.ts";
import { BOT, channelOf, isListed, NAMES, type Stored, TEAM, userId, userOf, type Workspace } from "./workspace.ts";

export interface Method {
  /** As `calls` and faults name it. */
  kind: string;
  perMinute: number;
  /** What a "forbidden" fault says is missing. */
  scope?: string;
  run(slack: Workspace, args: Json): Json;
}

function contentOf({ text = "", blocks = [], metadata }: Json): Json {
  check({ text, blocks });
  return { text, blocks, ...(metadata && { metadata }) };
}

function own(slack: Workspace, { channel, ts }: Json): Stored {
  const stored = slack.lookUp(channel, ts) ?? refuse("message_not_found");
  return stored.shown.author === "self" ? stored : refuse("cant_update_message", "the message is not the bot's");
}

const placeOf = (channel: string, thread?: string) => ({
  author: "self" as const,
  channel: channelOf(channel),
  thread,
});

/** A thread's root leads every page, whatever the bounds. Metadata comes only when asked for. */
function page(
  all: Stored[],
  { oldest = 0, latest = Infinity, limit = 100, cursor = 0, include_all_metadata }: Json,
  root?: Stored,
): Json {
  const within = ({ shown }: Stored) => Number(shown.id) > Number(oldest) && Number(shown.id) < Number(latest);
  const listed = all.filter((each) => isListed(each) && within(each));
  listed.sort((a, b) => (Number(a.shown.id) - Number(b.shown.id)) * (root ? 1 : -1));
  const end = Number(cursor) + Math.min(Number(limit), 999);
  const messages = [...(root ? [root] : []), ...listed.slice(Number(cursor), end)].map(({ raw, replies }) => ({
    ...raw,
    ...(replies.length > 0 && { thread_ts: raw.ts, reply_count: replies.length }),
    metadata: include_all_metadata === "true" ? raw.metadata : undefined,
  }));
  return { messages, response_metadata: { next_cursor: end < listed.length ? String(end) : "" } };
}

function membersPage(all: Json[], { limit = 100, cursor = 0 }: Json): Json {
  const end = Number(cursor) + Math.min(Number(limit), 200);
  return {
    members: all.slice(Number(cursor), end),
    response_metadata: { next_cursor: end < all.length ? `${end}` : "" },
  };
}

function groupsIn(slack: Workspace, team?: string): Workspace["groups"] {
  if (slack.orgWide && !team) refuse("missing_argument", "an org-wide token must name a workspace");
  return slack.orgWide && team !== TEAM ? new Map() : slack.groups;
}

const method = (kind: string, perMinute: number, run: Method["run"], scope?: string): Method => ({
  kind,
  perMinute,
  run,
  scope,
});

export const METHODS: Record<string, Method> = {
  "auth.test": method("connect", 300, ({ orgWide }) => ({
    user: "threadhand",
    user_id: BOT.user,
    bot_id: BOT.bot_id,
    team: "Example",
    url: "https://example.slack.com/",
    team_id: orgWide ? "E01" : TEAM,
    is_enterprise_install: orgWide,
    enterprise_id: "E01",
  })),
  "auth.teams.list": method("lookup", 20, () => ({ teams: [{ id: "T02" }, { id: TEAM }] })),
  "apps.connections.open": method("connect", 50, (slack) => ({ url: slack.url.replace("http", "ws") })),

  "chat.postMessage": method("post", 300, (slack, args) => {
    if (args.unfurl_links !== "false" || args.unfurl_media !== "false") slack.violations.push("links would unfurl");
    return { ts: slack.publish(placeOf(args.channel, args.thread_ts), contentOf(args)).raw.ts };
  }),
  "chat.postEphemeral": method("notice", 100, (slack, args) => {
    slack.publish({ ...placeOf(args.channel, args.thread_ts), privateTo: userOf(args.user) }, contentOf(args));
  }),
  "chat.update": method("edit", 50, (slack, args) => slack.change(own(slack, args), contentOf(args))),
  "chat.delete": method("remove", 50, (slack, args) => slack.delete(own(slack, args).shown)),
  "assistant.threads.setStatus": method("status", 600, (slack, { channel_id, thread_ts, status }) => {
    if (!slack.lookUp(channel_id, thread_ts)) refuse("invalid_thread_ts");
    slack.signs.push({ at: performance.now(), channel: channel_id, thread: thread_ts, on: Boolean(status) });
  }),
  "reactions.add": method("react", 50, (slack, { channel, timestamp, name }) => {
    const { shown } = slack.lookUp(channel, timestamp) ?? refuse("message_not_found");
    const emoji = name === "eyes" ? "👀" : name;
    if (shown.reactions.includes(emoji)) refuse("already_reacted");
    shown.reactions.push(emoji);
    shown.reactedAt ??= performance.now();
  }),

  "conversations.history": method(
    "history",
    50,
    (slack, args) => page(slack.topLevel(channelOf(args.channel)), args),
    "channels:history",
  ),
  "conversations.replies": method(
    "history",
    50,
    (slack, args) => {
      const root = slack.lookUp(args.channel, args.ts) ?? refuse("thread_not_found");
      return page(root.replies, args, root);
    },
    "channels:history",
  ),
  "users.info": method(
    "lookup",
    100,
    (slack, { user: id }) => ({ user: { id, ...(slack.profiles.get(id) ?? refuse("user_not_found")) } }),
    "users:read",
  ),
  "bots.info": method(
    "lookup",
    50,
    (_, { bot: id }) => ({ bot: id === "B02" ? { id, name: "otherbot" } : refuse("bot_not_found") }),
    "users:read",
  ),
  "usergroups.users.list": method(
    "lookup",
    20,
    (slack, { usergroup, team_id }) => ({
      users: groupsIn(slack, team_id).get(usergroup) ?? refuse("no_such_subteam"),
    }),
    "usergroups:read",
  ),
  "usergroups.list": method(
    "lookup",
    20,
    (slack, { team_id }) => ({
      usergroups: [...groupsIn(slack, team_id).keys()].map((id) => ({ id, handle: `team-${id.slice(1)}` })),
    }),
    "usergroups:read",
  ),
  "conversations.info": method(
    "lookup",
    50,
    (slack, { channel }) => ({ channel: slack.channelCache.get(channel) ?? refuse("channel_not_found") }),
    "channels:read",
  ),
  "conversations.members": method(
    "lookup",
    100,
    (slack, args) => {
      channelOf(args.channel);
      return membersPage(slack.members.get(args.channel) ?? NAMES.filter((name) => name !== "guest").map(userId), args);
    },
    "channels:read",
  ),
  "conversations.list": method(
    "lookup",
    20,
    (slack) => ({
      channels: [...slack.channelCache].flatMap(([id, channel]) => (channel.is_private ? [] : { id, ...channel })),
    }),
    "channels:read",
  ),
  "users.list": method(
    "lookup",
    20,
    (slack, args) =>
      membersPage(
        [...slack.profiles].map(([id, profile]) => ({ id, ...profile })),
        args,
      ),
    "users:read",
  ),

  "views.open": method("dialog", 100, (slack, { trigger_id, view }) => {
    const trigger = slack.triggers.get(trigger_id) ?? refuse("invalid_trigger_id", "no such trigger");
    if (performance.now() - trigger.at > ACK_MS) refuse("expired_trigger_id", "a trigger lasts 3 s");
    check(view);
    trigger.opened?.({ ...view, id: slack.nextId("V") });
  }),

  "views.publish": method("dialog", 100, (slack, { user_id, view }) => {
    check(view);
    if (user_id !== BOT.user) slack.homes.set(userOf(user_id), view);
  }),

  "files.info": method("download", 100, (slack, { file }) => ({
    file: (slack.files.get(file) ?? refuse("file_not_found")).raw,
  })),
  "files.getUploadURLExternal": method("stage", 100, (slack, { filename, length }) => {
    if (!filename || !Number(length)) refuse("invalid_arguments", "an upload needs a name and a length");
    const { id } = slack.addFile(filename, Buffer.alloc(0));
    return { file_id: id, upload_url: `${slack.url}/upload/${id}` };
  }),
  "files.completeUploadExternal": method(
    "upload",
    100,
    (slack, { files, channel_id, thread_ts }) => {
      const shared = files.map(({ id }: Json) => (slack.files.get(id) ?? refuse("file_not_found")).raw);
      slack.publish(placeOf(channel_id, thread_ts), { files: shared });
    },
    "files:write",
  ),
};
