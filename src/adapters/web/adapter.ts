import { setMaxListeners } from "node:events";
import type { Hono } from "hono";
import { getMimeType } from "hono/utils/mime";
import type { Logger } from "pino";
import { messageOf } from "../../base/errors.ts";
import { digest } from "../../base/ids.ts";
import { bareId, type Place, type Target } from "../../base/place.ts";
import type { Redactor } from "../../base/redact.ts";
import { type Adapter, PlatformError } from "../../channels/adapter.ts";
import { hasChannel } from "../../channels/outbound/channel-fallback.ts";
import { UnreadableRecord } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";
import { Archive } from "./archive.ts";
import { Microphones } from "./audio/microphones.ts";
import { addressOf, WebChat } from "./chat.ts";
import { type Guard, guard, storedToken } from "./guard.ts";
import { Actions, toChatMessage } from "./inbound.ts";
import { BOT, IDENTITIES } from "./protocol.ts";
import { type Running, routes } from "./routes.ts";
import type { WebSettings } from "./settings.ts";

const HISTORY = 200;

interface WebAdapterDeps {
  log: Logger;
  http: Hono;
  store: Store;
  redactor: Pick<Redactor, "text">;
  /** Where `http` is served. */
  host: string;
  port: () => number;
  attachmentBytes: number;
  /** The longest message that the bot accepts. A longer one is not posted. */
  messageChars?: number;
  /** Whether a channel has `voice` now. */
  hasVoice?(channel: string): boolean;
  demo?: { starters: string[] };
}

export interface WebAdapter extends Adapter {
  /** Whoever has it can use the chat. */
  link(): string;
  /** For other pages that the link opens. */
  guard: Guard;
  /** Deletes a thread's messages and files. */
  forget(place: Place): Promise<void>;
}

function hostInLink(host: string): string {
  if (host === "0.0.0.0" || host === "::") return "127.0.0.1";
  return new URL(`http://${host.includes(":") ? `[${host}]` : host}`).hostname;
}

/** This chat lives in the store, so a store fault is reported as a platform's error. */
const stored = <T>(work: Promise<T>): Promise<T> =>
  work.catch((error) => {
    throw new PlatformError(error instanceof UnreadableRecord ? "refused" : "passing", messageOf(error));
  });

/** The local team chat: a small platform of its own, kept in the bot's store and served by its HTTP server. */
export async function createWebAdapter(settings: WebSettings, deps: WebAdapterDeps): Promise<WebAdapter> {
  const { log, http, store, redactor, port, attachmentBytes, messageChars, demo, hasVoice = () => false } = deps;
  const host = hostInLink(deps.host);
  const ownToken = await storedToken(store);
  const token = settings.token ?? ownToken;
  const install = digest(`install ${ownToken}`);
  const channels = [...new Set(settings.channels)].map((name) => `web:${name}`);
  const archive = new Archive(store);
  const chat = new WebChat(archive);
  const microphones = new Microphones(settings.audioHost ?? deps.host, hasVoice);
  let running: Running | undefined;

  const admit = guard(token, host, settings.hosts);
  http.route(
    "/",
    routes({ log, guard: admit, chat, archive, microphones, channels, attachmentBytes, running: () => running }),
  );

  const placeOf = ({ channel, thread }: Target, message: string): Place => ({ channel, thread: thread ?? message });

  /** Refuses a channel that the chat does not have. */
  function nameOf(channel: string): string {
    if (channels.includes(channel)) return bareId(channel);
    throw new PlatformError("refused", `The web chat has no channel "${bareId(channel)}". Add it to web.channels.`);
  }

  async function add(...[target, sending]: Parameters<WebChat["add"]>): Promise<string> {
    nameOf(target.channel);
    return (await stored(chat.add(target, sending))).id;
  }

  return {
    platform: "web",
    limits: { text: 16_000, code: 60_000, uploadBytes: attachmentBytes, tables: true, frameMs: 50, foldsCards: true },
    notifies: true,
    audio: microphones,

    guard: admit,
    link: () => `http://${host}:${port()}/?token=${token}`,

    async start(listener) {
      const site = {
        install,
        channels,
        commands: listener.commands,
        attachmentBytes,
        demo,
        // Read for each snapshot, since the config may change.
        get voice() {
          return channels.filter(hasVoice);
        },
      };
      running = {
        actions: new Actions(chat, listener, redactor.text, messageChars),
        site,
        closing: new AbortController(),
      };
      // It has a listener for each open tab.
      setMaxListeners(0, running.closing.signal);
    },

    connected: () => running !== undefined,

    async person(user) {
      const identity = IDENTITIES.find(({ id }) => id === user);
      if (!identity) throw new PlatformError("refused", `The web chat has nobody called ${user}.`);
      return { ...identity, member: true };
    },

    howToApprove(approvers) {
      const able = IDENTITIES.filter(({ id, admin }) => approvers?.includes(id) ?? admin);
      return able.length
        ? `Switch to ${able.map(({ name }) => name).join(" or ")}, then try again.`
        : "Nobody in this chat may. Add `web:approver` to this channel's `approvers` in the config.";
    },

    post(target, { notify = [], ...view }, key) {
      const mentions = IDENTITIES.filter(({ id }) => notify.includes(id)).map(({ name }) => `**@${name}** `);
      return add(target, { author: BOT.id, key, view: { ...view, text: mentions.join("") + view.text } });
    },

    async find(target, key) {
      const address = addressOf(target, BOT.id, key);
      return (await stored(chat.message(address, address.id)))?.id;
    },

    async edit(target, message, view) {
      const exists = await stored(chat.update(placeOf(target, message), message, () => ({ view })));
      if (!exists) throw new PlatformError("gone", "The message no longer exists.");
    },

    remove: (target, message) => stored(chat.remove(placeOf(target, message), message)),

    async upload(place, file, key) {
      const mediaType = getMimeType(file.name) ?? "application/octet-stream";
      const target = hasChannel(place) ? place : { channel: place.channel };
      await add(target, { author: BOT.id, key, view: { text: "" }, files: [{ ...file, mediaType }] });
    },

    async acknowledge(place, message) {
      await stored(chat.update(place, message, () => ({ seen: true })));
    },

    async history({ channel, thread }, since = 0, until) {
      const messages = thread
        ? await stored(chat.thread({ channel, thread }))
        : (await stored(chat.channel(channel, until ? Infinity : HISTORY))).threads.map(({ root }) => root);
      const end = until && ("at" in until ? until.at : (messages.find(({ id }) => id === until.message)?.at ?? 0));
      return messages
        .filter(({ at }) => at >= since && at < (end ?? Infinity))
        .slice(-HISTORY)
        .map(toChatMessage);
    },

    // Whoever has the chat's link can read every channel.
    async channelFacts(channel) {
      return { name: nameOf(channel), visibility: "public", communities: ["web"] };
    },
    publicChannelNamed: async (name) => channels.find((channel) => bareId(channel) === name),
    hasOutsiders: async () => false,
    canSee: async (_, { channel }) => channels.includes(channel),

    linkTo: ({ channel, thread }, message) =>
      `http://${host}:${port()}/#/${[bareId(channel), thread ?? message].filter(Boolean).join("/")}`,

    async threadAt(link) {
      const [, name, thread] = URL.parse(link)?.hash.match(/^#\/([\w-]+)\/([\w-]+)$/) ?? [];
      return thread ? { channel: `web:${name}`, thread } : undefined;
    },

    download: async ({ source, bytes }) => archive.content(source, bytes),

    forget: (place) => chat.forget(place),

    async stop() {
      running?.closing.abort();
      running = undefined;
      microphones.close();
      await chat.flush();
    },
  };
}
