import { messageOf } from "../../base/errors.ts";
import { bareId, type Target } from "../../base/place.ts";
import { type Adapter, type ChatMessage, PlatformError, type Until } from "../../channels/adapter.ts";
import { retryPlatformCall } from "../../channels/retry.ts";
import { Api } from "./api.ts";
import { Audience } from "./audience.ts";
import { ChannelCache, channelIdOf } from "./channel-cache.ts";
import { registerCommands } from "./commands.ts";
import { Connection } from "./connection.ts";
import { download } from "./download.ts";
import { badToken, unservedFix } from "./errors.ts";
import { eventReader } from "./events.ts";
import { fetchHistory } from "./history.ts";
import { discordLimits } from "./limits.ts";
import { linkTo, threadAt } from "./links.ts";
import { checkLogin } from "./login.ts";
import { People } from "./people.ts";
import { Posts } from "./posts.ts";
import { toChatMessage } from "./read.ts";
import { Routes } from "./sdk.ts";
import { Servers, type ServersDeps } from "./servers.ts";
import type { DiscordSettings } from "./settings.ts";
import { DiscordAudio } from "./voice/audio.ts";

export function createDiscordAdapter(
  settings: DiscordSettings,
  { log, store, firstStartAt, voice = false }: ServersDeps & { voice?: boolean },
): Adapter {
  const servers = new Servers(settings.servers, { log, store, firstStartAt });
  const connection = new Connection(settings, log, voice);
  const api = new Api(settings, () => connection.fail(badToken()));
  const channelCache = new ChannelCache(api, connection);
  const people = new People(api, connection, channelCache, servers);
  const audience = new Audience(api, connection, channelCache, people);
  const posts = new Posts(api, connection, channelCache);
  const audio = new DiscordAudio({ connection, channelCache, audience, people, log });

  /** Refuses calls to a server that is no longer served, which an old thread or schedule may still name. */
  async function ifServed<Result>({ channel }: Target, act: () => Promise<Result>): Promise<Result> {
    const guild = channelCache.known(bareId(channel))?.guild;
    if (!guild || servers.serves(guild)) return act();
    throw new PlatformError("refused", `This Discord server is not served. ${unservedFix(guild)}`);
  }

  async function history(target: Target, since: number, until?: Until): Promise<ChatMessage[]> {
    const [parent, { messages, afterGap }] = await Promise.all([
      channelCache.get(bareId(target.channel)),
      fetchHistory(api, target, since, until),
    ]);
    const channelInfo = {
      ...parent,
      thread: target.thread ?? parent.thread,
      title: channelCache.known(channelIdOf(target))?.title,
    };
    // The channel's server may have become known only now.
    return ifServed(target, async () =>
      messages.map((message) => ({
        ...toChatMessage(message, channelInfo, connection, channelCache),
        afterGap: message === afterGap || undefined,
      })),
    );
  }

  return {
    platform: "discord",
    notifies: true,
    audio,
    limits: discordLimits(channelCache),
    async start(listener) {
      await servers.load();
      await connection.start({
        beforeLogin: () => checkLogin(api),
        event: eventReader({ api, audio, connection, channelCache, people, posts, servers, log }, listener),
        reconnected: () => listener.reconnected(),
        failed: (error) => listener.failed(error),
      });
      await servers.saved();
      if (connection.stopping.aborted) return;
      retryPlatformCall(() => registerCommands(api, connection.application, listener.commands), {
        signal: connection.stopping,
      }).catch((error) => log.warn({ reason: messageOf(error) }, "Could not register Discord's slash commands"));
    },
    connected: () => connection.up,
    person: (user, channel, fresh) => people.person(user, channel, fresh),
    groupName: async (id) => people.roleName(id),
    inGroup: (user, groups, channel) => people.inGroup(user, groups, channel),
    isPrivate: ({ thread }) => Boolean(channelCache.known(thread)?.private),
    open: (place, title) => ifServed(place, () => posts.open(place, title)),
    post: (target, view, key) => ifServed(target, () => posts.post(target, view, key)),
    find: (target, key, since) => posts.find(target, key, since),
    edit: (target, message, view) => ifServed(target, () => posts.edit(target, message, view)),
    remove: (target, message) => posts.remove(target, message),
    upload: (target, file, key) => ifServed(target, () => posts.upload(target, file, key)),
    acknowledge: (place, message) => posts.acknowledge(place, message),
    history: (target, since = 0, until) => ifServed(target, () => history(target, since, until)),
    channelFacts: (channel) => ifServed({ channel }, () => audience.facts(channel)),
    publicChannelNamed: (name, near) => audience.publicChannelNamed(name, near),
    hasOutsiders: (channel) => audience.hasOutsiders(channel),
    canSee: (user, target) => ifServed(target, () => audience.canSee(user, target)),
    linkTo: (target, message) => linkTo(connection, channelCache, target, message),
    threadAt: (link) => threadAt(channelCache, link),
    showWorking: (target) =>
      ifServed(target, async () => void (await api.send("POST", Routes.channelTyping(channelIdOf(target))))),
    download: (file) => download(api, file),
    async stop() {
      audio.stop();
      await connection.stop();
      await servers.saved();
      api.close();
    },
  };
}
