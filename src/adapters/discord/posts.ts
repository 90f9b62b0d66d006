import type { RawFile } from "discord.js";
import { LruMap } from "../../base/lru-map.ts";
import { bareId, type Place, type Target } from "../../base/place.ts";
import { oneLine } from "../../base/text.ts";
import { PlatformError, type Upload, type View } from "../../channels/adapter.ts";
import type { Api } from "./api.ts";
import { type ChannelCache, channelIdOf } from "./channel-cache.ts";
import type { Connection } from "./connection.ts";
import { codeOf, tolerate } from "./errors.ts";
import { pagesOf } from "./history.ts";
import { invisibleMark, type Mentioned, renderNotification } from "./notification.ts";
import { markOf, NO_PINGS, renderEdit, renderPost } from "./render.ts";
import { ChannelType, RESTJSONErrorCodes as Code, Routes, ThreadAutoArchiveDuration } from "./sdk.ts";
import { Channel, Identified } from "./wire.ts";

/** How far this machine's clock may be ahead of Discord's. */
const SKEW_MS = 5 * 60_000;

/** In a thread, these refusals say nothing against its channel. */
const THREAD_UNUSABLE = [Code.UnknownChannel, Code.ThreadLocked, Code.InvalidActionOnArchivedThread];
const THREAD_FORBIDDEN = [...THREAD_UNUSABLE, Code.MissingPermissions];

const inThread = (target: Target) => channelIdOf(target) !== bareId(target.channel);
const sending = (target: Target) => (inThread(target) ? "Send Messages in Threads" : "Send Messages");

/** All that the bot writes in channels and threads. */
export class Posts {
  /** Each post's mark (see `markOf`), by message id. An edit replaces every component, so it must repeat the mark. */
  readonly #marks = new LruMap<number>(2000);
  /** Message ids by key, from the gateway's echo of each post. */
  readonly #landed = new LruMap<string>(2000);

  constructor(
    private readonly api: Api,
    private readonly connection: Connection,
    private readonly channelCache: ChannelCache,
  ) {}

  echo(channelId: string, key: string, message: string): void {
    this.#landed.set(`${channelId}/${key}`, message);
  }

  async open(place: Place, title: string): Promise<void> {
    if (this.channelCache.isOpen(place)) return;
    const parent = bareId(place.channel);
    const body = {
      name: oneLine(title, 100).toWellFormed() || "Thread",
      auto_archive_duration: ThreadAutoArchiveDuration.OneDay,
    };
    const route = Routes.threads(parent, place.thread);
    try {
      this.channelCache.learn(await this.api.read(Channel, "POST", route, { body, needs: "Create Public Threads" }));
    } catch (error) {
      if (codeOf(error) === Code.ThreadAlreadyCreatedForMessage) {
        const { guild } = await this.channelCache.get(parent);
        this.channelCache.learn({
          id: place.thread,
          type: ChannelType.PublicThread,
          parent_id: parent,
          guild_id: guild,
        });
        return;
      }
      // The thread may exist although making it failed: it is a forum post, its root is gone, or a rate limit hit first.
      const limited = error instanceof PlatformError && error.kind === "limited";
      const absent = limited
        ? () => undefined
        : tolerate(Code.UnknownChannel, Code.MissingAccess, Code.MissingPermissions);
      if (!(limited || codeOf(error)) || !(await this.channelCache.get(place.thread).catch(absent))) throw error;
    }
  }

  async post(target: Target, view: View, key: string): Promise<string> {
    const mark = markOf(key);
    const body = view.notify
      ? renderNotification(view.text, await this.#mentioned(target, view.notify), mark)
      : renderPost(view, mark);
    const id = await this.#create(target, key, body, sending(target)).catch((error) => {
      throw this.#markThreadless(error, target, THREAD_FORBIDDEN);
    });
    this.#marks.set(id, mark);
    return id;
  }

  /** Tells people from roles. It leaves out another server's roles, and @everyone, whose id is its server's. */
  async #mentioned({ channel }: Target, ids: string[]): Promise<Mentioned> {
    const { guild: here } = await this.channelCache.get(bareId(channel));
    const mentioned: Mentioned = { users: [], roles: [] };
    for (const id of new Set(ids.map(bareId))) {
      if (!/^\d{1,20}$/.test(id) || id === here) continue;
      const owner = [...this.connection.guilds()].find(({ roles }) => roles.cache.has(id));
      if (!owner) mentioned.users.push(id);
      else if (owner.id === here) mentioned.roles.push(id);
    }
    return mentioned;
  }

  async find(target: Target, key: string, since: number): Promise<string | undefined> {
    const channelId = channelIdOf(target);
    const mark = markOf(key);
    const id =
      this.#landed.get(`${channelId}/${key}`) ??
      (await this.#search(channelId, mark, since).catch(tolerate(Code.UnknownChannel)));
    if (id) this.#marks.set(id, mark);
    return id;
  }

  async #search(channelId: string, mark: number, since: number): Promise<string | undefined> {
    for await (const page of pagesOf(this.api, channelId, since - SKEW_MS)) {
      const found = page.find(
        ({ author, components, content }) =>
          author.id === this.connection.self && (components[0]?.id === mark || content.includes(invisibleMark(mark))),
      );
      if (found) return found.id;
    }
    return undefined;
  }

  async edit(target: Target, message: string, view: View): Promise<void> {
    const body = renderEdit(view, this.#marks.get(message));
    await this.#change(target, message, (channelId) =>
      this.api.send("PATCH", Routes.channelMessage(channelId, message), { body }),
    );
  }

  async remove(target: Target, message: string): Promise<void> {
    await this.#change(target, message, (channelId) =>
      this.api.send("DELETE", Routes.channelMessage(channelId, message)),
    );
  }

  async acknowledge(place: Place, message: string): Promise<void> {
    const route = (channelId: string) => Routes.channelMessageOwnReaction(channelId, message, "👀");
    await this.#change(place, message, (channelId) =>
      this.api.send("PUT", route(channelId), { needs: "Add Reactions" }),
    );
  }

  async upload(target: Target, { name, content }: Upload, key: string): Promise<void> {
    const body = { allowed_mentions: NO_PINGS, attachments: [{ id: 0, filename: name }] };
    const needs = `Attach Files and ${sending(target)}`;
    await this.#create(target, key, body, needs, [{ name, data: content }]).catch((error) => {
      // A missing permission may be Attach Files, which is no reason to leave the thread.
      throw this.#markThreadless(error, target, THREAD_UNUSABLE);
    });
  }

  /** Tells the caller that the channel may serve instead, which is never so for a private thread. */
  #markThreadless(error: unknown, target: Target, codes: number[]): unknown {
    const isPublicThread = inThread(target) && !this.channelCache.known(channelIdOf(target))?.private;
    if (error instanceof PlatformError && isPublicThread) error.threadless = codes.includes(codeOf(error) ?? -1);
    return error;
  }

  async #create(target: Target, key: string, content: object, needs: string, files?: RawFile[]): Promise<string> {
    const send = (message_reference?: object) => {
      const body = { ...content, message_reference, nonce: key, enforce_nonce: true };
      return this.api.read(Identified, "POST", Routes.channelMessages(channelIdOf(target)), { body, files, needs });
    };
    // A reply takes one more permission than a post, and must not be lost for want of it.
    const reply =
      target.replyTo &&
      !inThread(target) &&
      (await send({ message_id: target.replyTo, fail_if_not_exists: false }).catch(
        tolerate(Code.CannotReplyWithoutPermissionToReadMessageHistory),
      ));
    return (reply || (await send())).id;
  }

  /** Acts on a message wherever it lives. A post reopens an archived thread by itself, but nothing else does. */
  async #change(target: Target, message: string, act: (channelId: string) => Promise<unknown>): Promise<void> {
    const parent = bareId(target.channel);
    const isRoot = message === target.thread && !this.connection.channel(parent)?.isThreadOnly();
    const channelId = isRoot ? parent : channelIdOf(target);
    try {
      await act(channelId).catch(async (error) => {
        if (codeOf(error) !== Code.InvalidActionOnArchivedThread) throw error;
        const needs = "Manage Threads, or unlock the thread,";
        await this.api.send("PATCH", Routes.channel(channelId), { body: { archived: false }, needs });
        await act(channelId);
      });
    } catch (cause) {
      const deleted = codeOf(cause) === Code.UnknownChannel && cause instanceof PlatformError;
      const error = deleted
        ? Object.assign(new PlatformError("gone", "The Discord thread was deleted."), { cause: cause.cause })
        : cause;
      throw isRoot ? error : this.#markThreadless(error, target, THREAD_UNUSABLE);
    }
  }
}
