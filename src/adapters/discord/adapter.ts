import type { Logger } from "pino";
import { messageOf } from "../../base/errors.ts";
import { type Adapter, bareId } from "../../channels/adapter.ts";
import { Api } from "./api.ts";
import { registerCommands } from "./commands.ts";
import { Connection } from "./connection.ts";
import { download } from "./download.ts";
import { badToken } from "./errors.ts";
import { eventReader } from "./events.ts";
import { fetchHistory } from "./history.ts";
import { discordLimits } from "./limits.ts";
import { People } from "./people.ts";
import { persist } from "./persist.ts";
import { Posts } from "./posts.ts";
import { isSpoken, toChatMessage } from "./read.ts";
import { Rooms } from "./rooms.ts";
import type { DiscordSettings } from "./settings.ts";

interface Surroundings {
  log: Logger;
  /** How often the socket's health is checked. */
  pulseMs?: number;
}

export function createDiscordAdapter(settings: DiscordSettings, { log, pulseMs = 2500 }: Surroundings): Adapter {
  const connection = new Connection(settings, log, pulseMs);
  const api = new Api(settings, () => connection.fail(badToken()));
  const rooms = new Rooms(api, connection);
  const people = new People(api, connection, rooms);
  const posts = new Posts(api, connection, rooms);

  return {
    platform: "discord",
    limits: discordLimits(rooms),
    async start(listener) {
      await connection.start({
        event: eventReader({ api, connection, rooms, people, posts, log }, (event) => listener.receive(event)),
        reconnected: () => listener.reconnected(),
        failed: (error) => listener.failed(error),
      });
      if (connection.stopping.aborted) return;
      persist(() => registerCommands(api, connection.application, listener.commands), connection.stopping).catch(
        (error) => log.warn({ reason: messageOf(error) }, "Could not register Discord's slash commands"),
      );
    },
    connected: () => connection.up,
    person: (user, channel, fresh) => people.person(user, channel, fresh),
    inGroup: (user, groups, channel) => people.inGroup(user, groups, channel),
    isPrivate: ({ thread }) => Boolean(rooms.known(thread)?.private),
    open: (place, title) => posts.open(place, title),
    post: (target, view, key) => posts.post(target, view, key),
    find: (target, key, since) => posts.find(target, key, since),
    edit: (target, message, view) => posts.edit(target, message, view),
    remove: (target, message) => posts.remove(target, message),
    upload: (place, file, key) => posts.upload(place, file, key),
    acknowledge: (place, message) => posts.acknowledge(place, message),
    async history(target, since = 0) {
      const [parent, messages] = await Promise.all([
        rooms.get(bareId(target.channel)),
        fetchHistory(api, target, since),
      ]);
      const room = { ...parent, thread: target.thread ?? parent.thread };
      return messages.filter(isSpoken).map((message) => toChatMessage(message, room, connection));
    },
    download: (file) => download(api, file),
    async stop() {
      await connection.stop();
      api.close();
    },
  };
}
