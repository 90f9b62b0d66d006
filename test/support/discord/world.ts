import type { Saying, Shown, User } from "../platform.ts";
import {
  BUTTON,
  COMPONENTS_ONLY,
  type Component,
  type Content,
  checkContent,
  demand,
  flatten,
  pingsOf,
  Refusal,
  textOf,
} from "./content.ts";
import * as guild from "./guild.ts";
import { type Author, type Channel, THREAD, user } from "./guild.ts";
import { Guilds } from "./guilds.ts";

export type Raw = Content & { id: string; channel_id: string } & Record<string, unknown>;

export interface Stored {
  raw: Raw;
  shown: Shown;
  /** Every control that it ever had, by label. */
  controls: Map<string, { element: Component; value?: string }>;
}

export interface Interaction {
  id: string;
  type: number;
  user: User;
  channel: Channel;
  message?: Stored;
  ack: { settle(): void };
  answered?: boolean;
  /** What `@original` means. */
  original?: Stored;
  choices?: { name: string; value: string }[];
  dialog?: { custom_id: string; title: string; components: Component[] };
}

interface Posting extends Pick<Saying, "files" | "at" | "deliver"> {
  author?: Author;
  privateTo?: User;
  /** Fields of the message to override. */
  extra?: Record<string, unknown>;
}

const EPOCH = 1_420_070_400_000;

/** The servers' threads and messages, and the events that a change sends. */
export class World extends Guilds {
  url = "";
  readonly stored = new Map<string, Stored>();
  readonly interactions = new Map<string, Interaction>();
  readonly files = new Map<string, Buffer>();
  readonly nonces = new Map<string, Stored>();
  commands: { name: string; type?: number; description: string; options?: { name: string; description: string }[] }[] =
    [];
  contentIntent = true;
  publicBot = false;
  loginsLeft = 1000;
  token = guild.TOKEN;
  /** Part of every file's address; raising it expires those that were given out. */
  signature = 0;
  readonly #timelines = new Map<string, Raw[]>();
  #serial = 0;

  /** Ids are even, which leaves the one after a root for its thread's pointer. */
  nextId(at = Date.now()): string {
    return String((BigInt(Math.floor(at) - EPOCH) << 22n) + BigInt(2 * ++this.#serial));
  }

  message(channel: string, id: string): Stored {
    const found = this.stored.get(id);
    if (found?.raw.channel_id === this.getChannel(channel).id && !found.shown.deleted) return found;
    throw new Refusal(404, 10008, "Unknown Message");
  }

  /** A channel's public messages, oldest first. */
  timeline(channel: string): Raw[] {
    if (!this.#timelines.has(channel)) this.#timelines.set(channel, []);
    return this.#timelines.get(channel) as Raw[];
  }

  /** A message as it is read later: without its nonce, and with its files' addresses signed anew. */
  fetched(raw: Raw): Raw {
    return {
      ...raw,
      nonce: undefined,
      attachments: raw.attachments?.map((file) => ({ ...file, url: this.#address(file.id) })),
    };
  }

  post(
    channel: Channel,
    body: Content,
    { author = "self", privateTo, files = [], at = Date.now(), deliver, extra }: Posting = {},
  ) {
    const kept = files.map(({ name, content, type = "text/plain" }) => ({ name, content: Buffer.from(content), type }));
    const attachments = kept.map(({ name, content, type }) => {
      const id = this.nextId();
      this.files.set(id, content);
      return { id, filename: name, content_type: type, size: content.length, url: this.#address(id) };
    });
    const { content = "", embeds = [], components = [], flags = 0, nonce } = body;
    const fields = { content, embeds, components, flags, nonce, attachments };
    if (author === "self") checkContent(fields);
    const timestamp = new Date(at).toISOString();
    const raw: Raw = {
      id: this.nextId(at),
      type: 0,
      channel_id: channel.id,
      author: user(author),
      timestamp,
      ...fields,
    };
    const parent = channel.thread_metadata ? channel.parent_id : channel.id;
    const partner = guild.nameOf((channel.recipients?.[0] as { id: string })?.id) as User | undefined;
    const shown = this.add({
      id: (extra?.id as string) ?? raw.id,
      channel: partner ?? guild.CHANNELS.indexOf(parent as string),
      thread: channel.thread_metadata ? channel.id : undefined,
      author,
      privateTo,
      text: textOf(raw),
      files: kept.map(({ name, content }) => ({ name, content })),
    });
    const stored: Stored = { raw, shown, controls: new Map() };
    this.#index(stored, body);
    this.stored.set(Object.assign(raw, extra).id, stored);
    if (privateTo) return stored;
    const timeline = this.timeline(channel.id);
    timeline.splice(timeline.findLastIndex(({ id }) => BigInt(id) < BigInt(raw.id)) + 1, 0, raw);
    if (channel.thread_metadata) channel.thread_metadata.archived = false;
    if (deliver !== false) this.announce("MESSAGE_CREATE", stored);
    return stored;
  }

  change(stored: Stored, body: Content): void {
    const { content, components, embeds, flags } = { ...stored.raw, flags: 0, ...body };
    demand(!((stored.raw.flags ?? 0) & ~flags & COMPONENTS_ONLY), "a message of components stays one");
    checkContent({ content: content ?? "", components, embeds, flags });
    Object.assign(stored.raw, {
      content: content ?? "",
      components,
      embeds,
      flags,
      edited_timestamp: new Date().toISOString(),
    });
    this.show(stored.shown, textOf(stored.raw), []);
    this.#index(stored, body);
    if (!stored.shown.privateTo) this.announce("MESSAGE_UPDATE", stored);
  }

  remove({ raw, shown }: Stored): void {
    if (shown.deleted) return;
    shown.deleted = true;
    if (shown.privateTo) return;
    const timeline = this.timeline(raw.channel_id);
    timeline.splice(timeline.lastIndexOf(raw), 1);
    const { id, channel_id } = raw;
    this.gateway.dispatch("MESSAGE_DELETE", { id, channel_id, guild_id: this.getChannel(channel_id).guild_id });
  }

  announce(type: string, { raw, shown }: Stored): void {
    const { guild_id } = this.getChannel(raw.channel_id);
    const member = guild_id && { ...this.member(shown.author), user: undefined };
    this.gateway.dispatch(type, { ...raw, guild_id, member });
  }

  startThread(id: string, parent: string, name: string, deliver = true, fields: Partial<Channel> = {}): Channel {
    const thread_metadata = { archived: false, locked: false };
    const { guild_id } = this.getChannel(parent);
    const thread = {
      id,
      type: THREAD,
      guild_id,
      parent_id: parent,
      name,
      owner_id: guild.USERS.ana,
      thread_metadata,
      ...fields,
    };
    this.channelsById.set(id, thread);
    const root = this.stored.get(id)?.raw;
    if (root) {
      const pointer = { ...root, type: 21, content: "", embeds: [], attachments: [], referenced_message: root };
      this.timeline(id).push({ ...pointer, id: String(BigInt(id) + 1n), channel_id: id });
    }
    if (deliver) this.gateway.dispatch("THREAD_CREATE", { ...thread, newly_created: true });
    return thread;
  }

  #address(file: string): string {
    return `${this.url}/files/${this.signature}/${file}`;
  }

  /** Notes a message's controls and whom it notifies. */
  #index({ raw, shown, controls }: Stored, body: Content): void {
    shown.controls = flatten(raw.components).flatMap((element) => {
      const entries =
        element.type === BUTTON ? [{ label: element.label as string, value: undefined }] : (element.options ?? []);
      for (const { label, value } of entries) controls.set(label, { element, value });
      return entries.map(({ label }) => label);
    });
    const { users, roles, everyone } = pingsOf(raw, body.allowed_mentions);
    const names = users.flatMap((id) => guild.nameOf(id) ?? []);
    // As on Discord, only a mentionable role counts as mentioned, and a bot's is not.
    const mention_roles = roles.filter((role) => role !== guild.BOT_ROLE);
    Object.assign(raw, { mentions: names.map(user), mention_roles, mention_everyone: everyone.length > 0 });
    if (shown.author === "self") this.pings.push(...names, ...roles, ...everyone);
  }
}
