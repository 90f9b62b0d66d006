import type { Shown, User } from "../platform.ts";
import { PlatformServer } from "../platform-server.ts";
import { type Json, pingsOf, refuse, textOf, visible, type Widget, widgetsOf } from "./screen.ts";

export const TEAM = "T01";
export const BOT = { user: "UBOT", bot_id: "B01" };
export const TOKENS = { botToken: "xoxb-for-tests", appToken: "xapp-for-tests" };
export const CHANNELS = Array.from({ length: 10 }, (_, index) => `C0${index}`);
export const NAMES: User[] = ["ana", "ben", "cy", "dee", "root", "guest", "otherbot"];

export const userId = (user: User) => `U${user.toUpperCase()}`;
export const userOf = (id: string) => NAMES.find((name) => userId(name) === id) ?? refuse("user_not_found");
export const channelId = (channel: Shown["channel"]) =>
  typeof channel === "number" ? CHANNELS[channel] : `D${userId(channel)}`;

export function channelOf(id: string): Shown["channel"] {
  if (CHANNELS.includes(id)) return CHANNELS.indexOf(id);
  return NAMES.find((name) => channelId(name) === id) ?? refuse("channel_not_found");
}

export interface Stored {
  shown: Shown;
  /** As the API returns it. */
  raw: Json;
  /** Every control that it has ever had, the newest first. */
  widgets: Widget[];
  replies: Stored[];
  events: Json[];
}

export const isListed = ({ shown, raw }: Stored) => !shown.deleted || raw.subtype === "tombstone";

/** An act of a person's, to which the bot may reply or open a dialog. */
export interface Trigger {
  user: User;
  channel: Shown["channel"];
  at: number;
  replies: number;
  opened?(view: Json): void;
}

type Placing = Pick<Shown, "channel" | "author"> & Partial<Pick<Shown, "thread" | "privateTo">> & { at?: number };

/** What a Slack workspace holds. */
export abstract class Workspace extends PlatformServer {
  url = "";
  /** What users.info says, by id. A test may change it. */
  readonly profiles = new Map<string, Json>(
    NAMES.map((name) => [
      userId(name),
      {
        team_id: TEAM,
        name,
        tz: "UTC",
        profile: { display_name: name },
        is_admin: name === "root",
        is_restricted: name === "guest",
        is_bot: name === "otherbot",
      },
    ]),
  );
  readonly groups = new Map([["S01", (["ana", "ben", "cy"] as const).map(userId)]]);
  /** What conversations.info says, by id. A test may change it. */
  readonly channelCache = new Map<string, Json>(
    CHANNELS.map((id, index) => [
      id,
      { name: `room-${index}`, is_private: false, is_member: true, context_team_id: TEAM },
    ]),
  );
  /** Who is in a channel, by id, where that is not everybody but the guest. A test may change it. */
  readonly members = new Map<string, string[]>();
  /** The app is installed for the whole organisation, whose groups are all in the workspace TEAM. */
  orgWide = false;
  readonly files = new Map<string, { raw: Json; content: Buffer }>();
  /** What each person's Home tab shows. */
  readonly homes = new Map<User, Json>();
  readonly triggers = new Map<string, Trigger>();
  readonly #byTs = new Map<string, Stored>();
  readonly #topLevel = new Map<Shown["channel"], Stored[]>();
  #lastMicros = 0;
  #serial = 0;

  /** Sends an Events API event. */
  abstract emit(event: Json): void;

  nextId(prefix: string): string {
    return `${prefix}${++this.#serial}`;
  }

  nextTs(at?: number): string {
    this.#lastMicros = Math.max(this.#lastMicros + 1, Date.now() * 1000);
    let micros = at === undefined ? this.#lastMicros : Math.floor(at) * 1000;
    const spell = () => String(micros).replace(/\d{6}$/, ".$&");
    while (this.#byTs.has(spell())) micros++;
    return spell();
  }

  stored({ id }: Shown): Stored {
    return this.#byTs.get(id) ?? refuse("message_not_found");
  }

  lookUp(channel: string, ts: string): Stored | undefined {
    const found = this.#byTs.get(ts);
    const listed = found && isListed(found) && !found.shown.privateTo;
    return listed && found.shown.channel === channelOf(channel) ? found : undefined;
  }

  topLevel(channel: Shown["channel"]): Stored[] {
    if (!this.#topLevel.has(channel)) this.#topLevel.set(channel, []);
    return this.#topLevel.get(channel) ?? [];
  }

  addFile(name: string, content: Buffer, mimetype = "text/plain"): Json {
    const id = this.nextId("F");
    const raw = { id, name, mimetype, size: content.length, mode: "hosted", url_private: `${this.url}/files/${id}` };
    this.files.set(id, { raw, content });
    return raw;
  }

  /** Puts a message on screen and, unless it is private or `deliver` is off, tells the bot, also of its own. */
  publish({ at, thread: asked, ...placing }: Placing, content: Json, deliver = true): Stored {
    const { author, channel, privateTo } = placing;
    const parent = asked === undefined ? undefined : this.lookUp(channelId(channel), asked)?.shown;
    // Slack puts a reply to an unknown or deleted message in the channel.
    const thread = parent && (parent.thread ?? parent.id);
    const sender = author === "self" ? BOT : { user: userId(author), ...(author === "otherbot" && { bot_id: "B02" }) };
    const raw = { type: "message", ts: this.nextTs(at), thread_ts: thread, text: "", ...sender, ...content };
    if (author === "otherbot") raw.bot_profile = { name: author };
    if (raw.files) raw.subtype = "file_share";
    const files = (raw.files ?? []).map(({ id, name = id }: Json) => ({
      name: visible(name),
      content: this.files.get(id)?.content,
    }));
    const widgets = widgetsOf(raw);
    const controls = widgets.map(({ label }) => label);
    const shown = this.add({ id: raw.ts, thread, text: textOf(raw), files, controls, ...placing });
    const stored: Stored = { shown, raw, widgets, replies: [], events: [] };
    this.#byTs.set(raw.ts, stored);
    if (author === "self") this.#notify(content);
    if (privateTo) return stored;

    (thread ? this.#byTs.get(thread)?.replies : this.topLevel(channel))?.push(stored);
    const event = { ...raw, channel: channelId(channel), event_ts: raw.ts };
    const direct = typeof channel === "string";
    stored.events.push({ ...event, channel_type: direct ? "im" : "channel" });
    if (!direct && raw.text.includes(`<@${BOT.user}>`))
      stored.events.push({ ...event, type: "app_mention", subtype: undefined });
    if (deliver) for (const each of stored.events) this.emit(each);
    return stored;
  }

  /** A message notifies a person once, however often it names them. People are listed by their names, as on Discord. */
  #notify(content: Json): void {
    this.pings.push(...new Set(pingsOf(content).map((ping) => ping.match(/^<@U(\w+)/)?.[1].toLowerCase() ?? ping)));
  }

  change(stored: Stored, content: Json): void {
    const previous_message = stored.raw;
    stored.raw = { ...previous_message, ...content };
    if (stored.shown.author === "self") {
      const widgets = widgetsOf(stored.raw);
      stored.widgets.unshift(...widgets);
      this.#notify(content);
      this.show(
        stored.shown,
        textOf(stored.raw),
        widgets.map(({ label }) => label),
      );
    }
    this.#announce(stored.shown, { subtype: "message_changed", message: stored.raw, previous_message });
  }

  /** A root with replies stays as a tombstone, and its deletion is announced as a change. */
  delete(message: Shown): void {
    const stored = this.stored(message);
    const previous_message = stored.raw;
    const ts = message.id;
    message.deleted = true;
    if (stored.replies.every(({ shown }) => shown.deleted)) {
      this.#announce(message, { subtype: "message_deleted", deleted_ts: ts, previous_message });
      return;
    }
    const text = "This message was deleted.";
    stored.raw = { type: "message", subtype: "tombstone", user: "USLACKBOT", text, ts, thread_ts: ts };
    this.#announce(message, { subtype: "message_changed", message: stored.raw, previous_message });
  }

  #announce({ channel }: Shown, fields: Json): void {
    this.emit({ type: "message", hidden: true, channel: channelId(channel), ts: this.nextTs(), ...fields });
  }
}
