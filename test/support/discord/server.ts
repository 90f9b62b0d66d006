import { randomUUID } from "node:crypto";
import { serve } from "../http.ts";
import type { Platform, Saying, Shown, User } from "../platform.ts";
import { flatten, INPUT, MENU } from "./content.ts";
import { Gateway } from "./gateway.ts";
import { BOT, BOT_ROLE, CHANNELS, type Channel, DMS, GROUP, PRIVATE_THREAD, TOKEN, USERS, user } from "./guild.ts";
import { type RestOptions, restHandler } from "./rest.ts";
import { type Interaction, type Stored, World } from "./world.ts";

const [COMMAND, COMPONENT, AUTOCOMPLETE, DIALOG] = [2, 3, 4, 5];
const qualified = (id: string) => `discord:${id}`;
const tagged = (text: string, mention: Saying["mention"]) =>
  [mention && (mention === "role" ? `<@&${BOT_ROLE}>` : `<@${BOT}>`), text].filter(Boolean).join(" ");

/** What people do in the server. */
class Discord extends World implements Platform {
  readonly name = "discord";
  readonly channels = CHANNELS.map(qualified);
  readonly users = Object.fromEntries(
    Object.entries(USERS).map(([name, id]) => [name, qualified(id)]),
  ) as Platform["users"];
  readonly group = qualified(GROUP);
  close = async () => {};

  get config() {
    return { token: TOKEN, apiUrl: `${this.url}/api` };
  }

  say(text: string, how: Saying = {}): Shown {
    const direct = typeof how.channel === "string";
    const { mention = !direct, rich, files, at, deliver } = how;
    const body = { content: tagged(rich ? "" : text, mention), embeds: rich ? [{ description: text }] : [] };
    return this.post(this.#channelOf(how), body, { author: authorOf(how), files, at, deliver }).shown;
  }

  edit(message: Shown, text: string, { mention = typeof message.channel === "number" }: Saying = {}): void {
    this.change(this.#stored(message), { content: tagged(text, mention) });
  }

  react(message: Shown, emoji: string, name: User = "ana"): void {
    const { channel_id, author } = this.#stored(message).raw;
    message.reactions.push(emoji);
    this.#reaction("ADD", message, emoji, {
      user_id: USERS[name],
      member: this.getChannel(channel_id).guild_id && this.member(name),
      message_author_id: (author as { id: string }).id,
    });
  }

  unreact(message: Shown, emoji: string, name: User): void {
    message.reactions.splice(message.reactions.indexOf(emoji), 1);
    this.#reaction("REMOVE", message, emoji, { user_id: USERS[name] });
  }

  /** As a moderator does: everybody's with this emoji, or all. */
  clearReactions(message: Shown, emoji?: string): void {
    message.reactions = message.reactions.filter((each) => emoji && each !== emoji);
    this.#reaction(emoji ? "REMOVE_EMOJI" : "REMOVE_ALL", message, emoji);
  }

  #reaction(change: string, message: Shown, name?: string, fields = {}): void {
    const { channel_id } = this.#stored(message).raw;
    const { guild_id } = this.getChannel(channel_id);
    const emoji = name && { id: null, name };
    this.gateway.dispatch(`MESSAGE_REACTION_${change}`, {
      channel_id,
      message_id: message.id,
      guild_id,
      emoji,
      ...fields,
    });
  }

  async click(message: Shown, label: string, name: User, text = ""): Promise<void> {
    const { element, value } = this.#control(message, label);
    const data = { component_type: element.type, custom_id: element.custom_id, values: value && [value] };
    const { dialog } = await this.#use(message, name, COMPONENT, data);
    if (!dialog) return;
    const inputs = flatten(dialog.components).filter(({ type }) => type === INPUT);
    const components = inputs.map(({ custom_id }) => ({
      type: 18,
      component: { type: INPUT, custom_id, value: text },
    }));
    await this.#use(message, name, DIALOG, { custom_id: dialog.custom_id, components });
  }

  async fill(message: Shown, name: User, changes: Record<string, string | string[]>): Promise<void> {
    const pages = message.controls.filter((label) => /^(Fill in|Page \d)…$/.test(label));
    for (const page of pages) {
      const { element } = this.#control(message, page);
      const opening = { component_type: element.type, custom_id: element.custom_id };
      const { dialog } = await this.#use(message, name, COMPONENT, opening);
      const components = dialog.components.map(({ label, component: { type, custom_id, value, options } }) => {
        const change = changes[label];
        const picks = options?.filter((each) => (change ? [change].flat().includes(each.label) : each.default));
        const entered = picks ? { values: picks.map((each) => each.value) } : { value: change ?? value ?? "" };
        return { type: 18, component: { type, custom_id, ...entered } };
      });
      await this.#use(message, name, DIALOG, { custom_id: dialog.custom_id, components });
    }
    if (pages.length > 1) await this.click(message, "Submit", name);
  }

  async choose(message: Shown, labels: string[], name: User): Promise<void> {
    const picks = labels.map((label) => this.#control(message, label));
    for (const element of new Set(picks.map((pick) => pick.element))) {
      const values = picks.filter((pick) => pick.element === element).map((pick) => pick.value);
      if (values.length > (element.max_values ?? 1))
        throw new Error(`The menu does not take ${values.length} options.`);
      const data = { component_type: element.type, custom_id: element.custom_id };
      await this.#use(message, name, COMPONENT, element.type === MENU ? { ...data, values } : data);
    }
    if (this.#stored(message).controls.has("Submit")) await this.click(message, "Submit", name);
  }

  /** A text is sent as the one option that every command once had. */
  async slash(command: string, args: string | Record<string, string> = "", how: Saying = {}): Promise<void> {
    await this.#invoke(
      COMMAND,
      command.replace(/^\//, ""),
      typeof args === "string" ? args && { text: args } : args,
      how,
    );
  }

  /** What autocomplete offers for the last of these options. */
  async suggestions(command: string, values: Record<string, string>, how: Saying = {}): Promise<string[] | undefined> {
    return (await this.#invoke(AUTOCOMPLETE, command, values, how)).choices?.map(({ value }) => value);
  }

  async askAbout(message: Shown, name: User = "ana"): Promise<void> {
    const { raw } = this.#stored(message);
    const command = await this.#registered("Ask Threadhand");
    await this.#interact(
      { type: COMMAND, user: name, channel: this.getChannel(raw.channel_id) },
      { ...command, id: BOT, target_id: raw.id, resolved: { messages: { [raw.id]: raw } } },
    );
  }

  async #invoke(type: number, name: string, values: "" | Record<string, string>, how: Saying) {
    await this.#registered(name);
    const options = Object.entries(values).map(([name, value], index, all) => ({
      ...{ name, value, type: 3 },
      focused: type === AUTOCOMPLETE && index === all.length - 1 ? true : undefined,
    }));
    const data = { id: BOT, type: 1, name, options: options.length ? options : undefined };
    return this.#interact({ type, user: authorOf(how), channel: this.#channelOf(how) }, data);
  }

  /** A bot registers its commands just after it connects. */
  async #registered(name: string) {
    for (
      const deadline = Date.now() + 10_000;
      Date.now() < deadline;
      await new Promise((next) => setTimeout(next, 10))
    ) {
      const command = this.commands.find((each) => each.name === name);
      if (command) return command;
    }
    throw new Error(`The bot has not registered ${name}.`);
  }

  redeliver(message: Shown): void {
    this.announce("MESSAGE_CREATE", this.#stored(message));
  }

  unfurl(message: Shown): void {
    this.#stored(message).raw.embeds?.push({ title: "A link's preview" });
    this.announce("MESSAGE_UPDATE", this.#stored(message));
  }

  delete(message: Shown): void {
    this.remove(this.#stored(message));
  }

  dropSocket(): void {
    this.gateway.drop();
  }

  silenceSocket(): void {
    this.gateway.silence();
  }

  #stored(message: Shown): Stored {
    return this.stored.get(message.id) as Stored;
  }

  #control(message: Shown, label: string) {
    const control = this.#stored(message).controls.get(label);
    if (!control) throw new Error(`The message never had a control "${label}".`);
    return control;
  }

  /** A DM has no threads. Writing under a message that has none starts one. */
  #channelOf({ channel = 0, thread, deliver, private: hidden }: Saying): Channel {
    if (typeof channel === "string") return this.getChannel(DMS[channel]);
    if (!thread) return this.getChannel(CHANNELS[channel]);
    const parent = this.stored.get(thread)?.raw.channel_id ?? CHANNELS[channel];
    return (
      this.channelsById.get(thread) ??
      this.startThread(thread, parent, "Thread", deliver, hidden ? { type: PRIVATE_THREAD } : {})
    );
  }

  #use(shown: Shown, name: User, type: number, data: object) {
    const message = this.#stored(shown);
    return this.#interact({ type, user: name, channel: this.getChannel(message.raw.channel_id), message }, data);
  }

  async #interact(source: Omit<Interaction, "id" | "ack">, data: object): Promise<Interaction> {
    const { type, channel, message, user: name } = source;
    const [id, token, ack] = [this.nextId(), randomUUID(), this.expectAck("An interaction")];
    const interaction = { ...source, id, ack };
    this.interactions.set(token, interaction);
    this.gateway.dispatch("INTERACTION_CREATE", {
      ...{ id, token, type, data, version: 1, application_id: BOT, message: message?.raw },
      ...{ channel: channel, channel_id: channel.id, guild_id: channel.guild_id },
      ...{ app_permissions: `${this.botPermissions}`, entitlements: [], authorizing_integration_owners: {} },
      ...(channel.guild_id ? { member: { ...this.member(name), permissions: "0" } } : { user: user(name) }),
    });
    await ack.done;
    return interaction;
  }
}

const authorOf = (how: Saying): User => how.user ?? (typeof how.channel === "string" ? how.channel : "ana");

/** A Discord server on loopback, for the real discord.js to talk to. */
export async function startDiscord(options: RestOptions = {}) {
  const discord = new Discord();
  const http = await serve(restHandler(discord, options));
  discord.url = http.url;
  discord.gateway = new Gateway(http.server, http.url.replace("http", "ws"), {
    guilds: () => discord.guilds.map(({ id }) => discord.guild(id)),
    connected: () => discord.connections++,
    disconnected: () => discord.forgiveAcks(),
  });
  discord.close = async () => {
    discord.forgiveAcks();
    discord.gateway.drop();
    await http.close();
  };
  return discord;
}
