import { App, type Receiver } from "@slack/bolt";
import type { Hono } from "hono";
import type { Logger } from "pino";
import { SetupError } from "../../base/errors.ts";
import { bareId } from "../../base/place.ts";
import type { Adapter, Listener } from "../../channels/adapter.ts";
import { Api, clientOptions, Identity, silent } from "./api.ts";
import { Audience } from "./audience.ts";
import { Channels } from "./channels.ts";
import { atStartUp, type Connection, tokenError } from "./connection.ts";
import { Conversations } from "./conversations.ts";
import { download } from "./download.ts";
import { listenToEvents } from "./events.ts";
import { listenToHome } from "./home.ts";
import { HttpConnection } from "./http.ts";
import { listenToInteractions } from "./interactions.ts";
import { LIMITS } from "./limits.ts";
import { linkTo, threadAt } from "./links.ts";
import { Names } from "./names.ts";
import { People } from "./people.ts";
import { MessageReader } from "./reader.ts";
import type { SlackSettings } from "./settings.ts";
import { listenToShortcut } from "./shortcut.ts";
import { SocketConnection } from "./socket.ts";

/** Bolt insists on a receiver, but the connection hands it each event. */
const NO_RECEIVER: Receiver = { init() {}, async start() {}, async stop() {} };

function connectionFor({ appToken, signingSecret, apiUrl }: SlackSettings, http: Hono, log: Logger): Connection {
  if (appToken) return new SocketConnection(appToken, apiUrl, log);
  if (signingSecret) return new HttpConnection(signingSecret, http, log);
  throw new SetupError("Slack has no way to send events.", "Set slack.appToken or slack.signingSecret.");
}

export function createSlackAdapter(settings: SlackSettings, { log, http }: { log: Logger; http: Hono }): Adapter {
  const stopping = new AbortController();
  let listening: Listener | undefined;
  let identified: Identity | undefined;
  const api = new Api(settings.botToken, settings.apiUrl, (error) => {
    listening?.failed(tokenError("bot", error));
    listening = undefined;
  });

  let identity: Promise<Identity> | undefined;
  const self = () => {
    identity ??= api.read("auth.test", {}, Identity).catch((error) => {
      identity = undefined;
      throw error;
    });
    return identity;
  };
  const channels = new Channels(api);
  const people = new People(api, self, channels);
  const audience = new Audience(api, self, channels, people);
  const names = new Names(api, self, people, channels);
  const reader = new MessageReader(api, self, names);
  const conversations = new Conversations(api, self, reader);
  const connection = connectionFor(settings, http, log);

  return {
    platform: "slack",
    limits: LIMITS,
    threadsInDms: true,
    notifies: true,
    workingMs: 120_000,

    async start(listener) {
      const bot = await atStartUp("bot", stopping.signal, self);
      identified = bot;
      const app = new App({
        receiver: NO_RECEIVER,
        authorize: async () => ({ botId: bot.bot_id, botUserId: bot.user_id }),
        clientOptions: clientOptions(settings.apiUrl),
        logger: silent,
        ignoreSelf: false,
        convoStore: false,
      });
      app.error(async ({ message }) => log.warn({ reason: message }, "A Slack event could not be handled"));
      const receive: Listener["receive"] = (event) => listener.receive(event);
      listenToEvents(app, receive, bot, reader);
      listenToInteractions(app, listener, api);
      listenToShortcut(app, receive, api, reader);
      listenToHome(app, listener, api);
      await connection.open(app, listener);
      listening = listener;
    },
    connected: () => connection.connected(),
    async stop() {
      listening = undefined;
      stopping.abort();
      await connection.close();
    },

    person: (user, channel, fresh) => people.person(user, channel, fresh),
    groupName: (id, channel) => names.groupName(bareId(id), bareId(channel)),
    inGroup: (user, groups, _, forWording) => people.inGroup(user, groups, forWording),
    post: (target, view, key) => conversations.post(target, view, key),
    find: (target, key, since) => conversations.find(target, key, since),
    edit: (target, message, view) => conversations.edit(target, message, view),
    remove: (target, message) => conversations.remove(target, message),
    upload: (place, file, key) => conversations.upload(place, file, key),
    acknowledge: (place, message) => conversations.acknowledge(place, message),
    history: (target, since, until) => conversations.history(target, since, until),
    channelFacts: (channel, fresh) => audience.facts(bareId(channel), fresh),
    publicChannelNamed: (name, near) => audience.publicChannelNamed(name, bareId(near)),
    hasOutsiders: (channel) => audience.hasOutsiders(bareId(channel)),
    canSee: (user, { channel }) => audience.canSee(bareId(user), bareId(channel)),
    linkTo: (target, message) => identified && linkTo(identified, target, message),
    threadAt: (link) => threadAt(api, link),
    showWorking: (target) => conversations.setStatus(target, "is thinking…"),
    hideWorking: (target) => conversations.setStatus(target, ""),
    download: (file) => download(api, settings, file),
  };
}
