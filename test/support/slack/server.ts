import { pause } from "../../../src/base/async.ts";
import { serve } from "../http.ts";
import type { Platform, Saying, Shown, User } from "../platform.ts";
import { ACK_MS } from "../platform-server.ts";
import { encode, type Json, type Widget } from "./screen.ts";
import { Sockets } from "./socket.ts";
import { WebApi } from "./web-api.ts";
import { BOT, CHANNELS, channelId, NAMES, TEAM, TOKENS, type Trigger, userId, Workspace } from "./workspace.ts";

const REACTIONS = { "🛑": "octagonal_sign", "👍": "+1", "👍🏽": "+1::skin-tone-4", "👎": "-1" };

const markupOf = (typed: string) => encode(typed).replace(/&lt;(@U\w+)&gt;/g, "<$1>");

/** A Slack workspace, and what people do in it. */
export class SlackServer extends Workspace implements Platform {
  readonly name = "slack";
  readonly channels = CHANNELS.map((id) => `slack:${id}`);
  readonly users = Object.fromEntries(NAMES.map((name) => [name, `slack:${userId(name)}`])) as Record<User, string>;
  readonly group = "slack:S01";
  readonly config: Record<string, unknown>;
  readonly api: WebApi;
  readonly sockets: Sockets;

  constructor(
    private readonly http: Awaited<ReturnType<typeof serve>>,
    rateLimits: boolean,
  ) {
    super();
    this.url = http.url;
    this.config = { ...TOKENS, apiUrl: `${http.url}/api/` };
    this.api = new WebApi(this, rateLimits);
    this.sockets = new Sockets(this, http.server);
  }

  emit(event: Json, retry_attempt = 0): void {
    const payload = { type: "event_callback", team_id: TEAM, event_id: this.nextId("Ev"), event };
    void this.sockets.send({ type: "events_api", payload, retry_attempt });
  }

  say(text: string, how: Saying = {}): Shown {
    const { channel = 0, thread, at, rich, deliver } = how;
    const { user: author = typeof channel === "string" ? channel : "ana", mention = typeof channel === "number" } = how;
    const typed = markupOf(text);
    const files = how.files?.map(({ name, content, type }) => this.addFile(name, Buffer.from(content), type));
    const content = {
      text: [mention && `<@${BOT.user}>`, !rich && typed].filter(Boolean).join(" "),
      ...(rich && { attachments: [{ color: "danger", text: typed }] }),
      ...(files?.length && { files }),
    };
    const { shown } = this.publish({ author, channel, thread, at }, content, deliver);
    shown.text = shown.history[0].text = text;
    return shown;
  }

  edit(message: Shown, text: string, { mention = typeof message.channel === "number" }: Saying = {}): void {
    const stored = this.stored(message);
    const edited = { user: stored.raw.user, ts: this.nextTs() };
    this.change(stored, { text: `${mention ? `<@${BOT.user}> ` : ""}${markupOf(text)}`, edited });
    this.show(message, text, []);
    if (mention && typeof message.channel === "number")
      this.emit({ ...stored.raw, type: "app_mention", subtype: undefined, channel: channelId(message.channel) });
  }

  react(message: Shown, emoji: keyof typeof REACTIONS, user: User = "ana"): void {
    message.reactions.push(emoji);
    this.#reaction("reaction_added", message, emoji, user);
  }

  unreact(message: Shown, emoji: keyof typeof REACTIONS, user: User): void {
    message.reactions.splice(message.reactions.indexOf(emoji), 1);
    this.#reaction("reaction_removed", message, emoji, user);
  }

  #reaction(type: string, message: Shown, emoji: keyof typeof REACTIONS, user: User): void {
    const item_user = this.stored(message).raw.user;
    const item = { type: "message", channel: channelId(message.channel), ts: message.id };
    this.emit({ type, user: userId(user), reaction: REACTIONS[emoji], item, item_user, event_ts: this.nextTs() });
  }

  async click(message: Shown, label: string, user: User, text?: string): Promise<void> {
    const widget = this.#widget(message, label);
    if (text === undefined) return this.#use(message, widget, user);
    await this.#submitDialog(message, label, user, () => ({ value: text }));
  }

  fill(message: Shown, user: User, changes: Record<string, string | string[]>): Promise<void> {
    return this.#submitDialog(message, "Fill in…", user, ({ label, element }) => {
      const change = changes[label.text];
      const picks = change && element.options?.filter(({ text }: Json) => [change].flat().includes(text.text));
      if (element.type === "static_select") return { selected_option: picks?.[0] ?? element.initial_option ?? null };
      if (element.options) return { selected_options: picks ?? element.initial_options ?? [] };
      return { value: change ?? element.initial_value ?? null };
    });
  }

  async #submitDialog(message: Shown, label: string, user: User, enter: (block: Json) => Json): Promise<void> {
    const widget = this.#widget(message, label);
    const waiting = new AbortController();
    let view: Json;
    await this.#use(message, widget, user, {}, (opened) => {
      view = opened;
      waiting.abort();
    });
    await pause(ACK_MS, waiting.signal);
    if (!view) throw new Error(`"${label}" opened no dialog.`);
    const values = view.blocks.map((block: Json) => [
      block.block_id,
      { [block.element.action_id]: { type: block.element.type, ...enter(block) } },
    ]);
    const state = { values: Object.fromEntries(values) };
    const payload = {
      type: "view_submission",
      team: { id: TEAM },
      user: { id: userId(user) },
      view: { ...view, state },
    };
    await this.sockets.send({ type: "interactive", payload });
  }

  async choose(message: Shown, labels: string[], user: User): Promise<void> {
    const picked = labels.map((label) => this.#widget(message, label));
    const [first] = picked;
    if (!["checkboxes", "multi_static_select"].includes(first.element.type)) return this.#use(message, first, user);
    const selection = { type: first.element.type, selected_options: picked.map(({ option }) => option) };
    const values = { [first.block]: { [first.element.action_id]: selection } };
    await this.#use(message, first, user, values);
    await this.#use(message, this.#widget(message, "Submit"), user, values);
  }

  /** Only /cost is a command of its own, as in the first manifest. */
  slash(name: string, args = "", { channel = 0, user }: Saying = {}): Promise<void> {
    const bare = name.replace(/^\//, "");
    const typed =
      bare === "cost" ? { command: "/cost", text: args } : { command: "/threadhand", text: `${bare} ${args}` };
    const who = user ?? (typeof channel === "string" ? channel : "ana");
    const where = { team_id: TEAM, channel_id: channelId(channel), user_id: userId(who) };
    const payload = { ...typed, text: encode(typed.text.trim()), ...where, ...this.trigger(who, channel) };
    return this.sockets.send({ type: "slash_commands", payload });
  }

  askAbout(message: Shown, user: User = "ana"): Promise<void> {
    const payload = {
      type: "message_action",
      callback_id: "threadhand_ask",
      team: { id: TEAM },
      user: { id: userId(user) },
      channel: { id: channelId(message.channel) },
      message: this.stored(message).raw,
      ...this.trigger(user, message.channel),
    };
    return this.sockets.send({ type: "interactive", payload });
  }

  redeliver(message: Shown): void {
    for (const event of this.stored(message).events) this.emit(event, 1);
  }

  unfurl(message: Shown): void {
    this.change(this.stored(message), { attachments: [{ from_url: "https://example.com/", title: "A preview" }] });
  }

  dropSocket(): void {
    this.sockets.drop();
  }

  silenceSocket(): void {
    this.sockets.silence();
  }

  async close(): Promise<void> {
    this.sockets.drop();
    await this.http.close();
  }

  /** The handles with which the bot answers one act. */
  trigger(user: User, channel: Shown["channel"], opened?: Trigger["opened"]) {
    const id = this.nextId("trigger");
    this.triggers.set(id, { user, channel, opened, at: performance.now(), replies: 0 });
    return { trigger_id: id, response_url: `${this.url}/respond/${id}` };
  }

  #widget(message: Shown, label: string): Widget {
    const widget = this.stored(message).widgets.find((each) => each.label === label);
    if (!widget) throw new Error(`The message never had "${label}". It has: ${message.controls.join(", ")}`);
    return widget;
  }

  #use(message: Shown, { block, element, option }: Widget, user: User, values = {}, opened?: Trigger["opened"]) {
    const { type, action_id, value } = element;
    const payload = {
      type: "block_actions",
      team: { id: TEAM },
      user: { id: userId(user) },
      channel: { id: channelId(message.channel) },
      container: { type: "message", message_ts: message.id, thread_ts: message.thread },
      message: this.stored(message).raw,
      state: { values },
      actions: [{ type, action_id, block_id: block, action_ts: this.nextTs(), value, selected_option: option }],
      ...this.trigger(user, message.channel, opened),
    };
    return this.sockets.send({ type: "interactive", payload });
  }
}

/** With `rateLimits`, it refuses calls beyond the least that Slack promises. */
export async function startSlack({ rateLimits = false } = {}): Promise<SlackServer> {
  const http = await serve((request, response) => slack.api.handle(request, response));
  const slack: SlackServer = new SlackServer(http, rateLimits);
  return slack;
}
