import { formText } from "../../base/form-text.ts";
import { LruMap } from "../../base/lru-map.ts";
import type { ChatMessage, Choice, Inbound, Listener, Notice } from "../../channels/adapter.ts";
import { argsOf } from "../../channels/command-options.ts";
import type { Api } from "./api.ts";
import type { CachedChannel } from "./channel-cache.ts";
import { choicesOf } from "./commands.ts";
import { type ControlId, DIALOG_FIELDS, dialog, parseControlId } from "./controls.ts";
import { fillDraft, formDialog } from "./form.ts";
import { render } from "./render.ts";
import { InteractionType, MessageFlags, InteractionResponseType as Reply, Routes } from "./sdk.ts";
import { flatten, type Interaction, Message } from "./wire.ts";

const indexes = (values: string[]): number[] => values.filter((value) => /^\d+$/.test(value)).map(Number);

const valuesOf = ({ data }: Interaction): Record<string, string> =>
  Object.fromEntries(data.options.map(({ name, value }) => [name, String(value ?? "").trim()]));

/** Answers commands, autocomplete, clicks and dialogs. The work starts while the acknowledgement is still on its way. */
export class Interactions {
  /** What each person has picked so far in a choice that spans several menus, by menu. */
  readonly #picks = new LruMap<Record<string, number[]>>(500);

  constructor(
    private readonly api: Api,
    private readonly listener: Listener,
    private readonly read: (message: Message, channelInfo: CachedChannel) => ChatMessage,
  ) {}

  async handle(interaction: Interaction, user: string, channelInfo: CachedChannel): Promise<void> {
    if (interaction.type === InteractionType.ApplicationCommand) return this.#command(interaction, user, channelInfo);
    if (interaction.type === InteractionType.ApplicationCommandAutocomplete)
      return this.#suggest(interaction, user, channelInfo);
    const handle = parseControlId(interaction.data.custom_id);
    if (handle?.kind === "ask") return this.#respond(interaction, Reply.Modal, dialog(handle));
    const draft = handle?.kind === "form" && (await this.listener.form?.(handle.request, user));
    if (draft) return this.#respond(interaction, Reply.Modal, formDialog(handle, draft));
    const [, notice] = await Promise.all([
      this.#respond(interaction, Reply.DeferredMessageUpdate),
      handle ? this.#click(interaction, handle, user, channelInfo) : ["That control is no longer in use."],
    ]);
    await this.#sendEphemeral(interaction, notice ?? []);
  }

  #optionsOf({ data }: Interaction) {
    return this.listener.commands.find(({ name }) => name === data.name)?.options;
  }

  #eventOf(interaction: Interaction, user: string, channelInfo: CachedChannel): Inbound {
    const { id, data } = interaction;
    const { channel, thread, guild } = channelInfo;
    if (data.target_id) {
      const message = Message.parse(data.resolved?.messages?.[data.target_id]);
      return { type: "ask", id, user, message: this.read(message, channelInfo) };
    }
    const args = argsOf(this.#optionsOf(interaction), valuesOf(interaction));
    return { type: "command", id, user, name: data.name, args, channel, thread, direct: !guild };
  }

  async #suggest(interaction: Interaction, user: string, { channel, guild }: CachedChannel): Promise<void> {
    const focused = interaction.data.options.find((option) => option.focused);
    const option = this.#optionsOf(interaction)?.find(({ name }) => name === focused?.name);
    const typed = String(focused?.value ?? "");
    const offered = await option?.suggest?.({ channel, user, direct: !guild, values: valuesOf(interaction), typed });
    await this.#respond(interaction, Reply.ApplicationCommandAutocompleteResult, {
      choices: choicesOf(offered ?? [], typed),
    });
  }

  async #command(interaction: Interaction, user: string, channelInfo: CachedChannel): Promise<void> {
    const { application_id, token } = interaction;
    const event = this.#eventOf(interaction, user, channelInfo);
    const [, [first, ...rest] = []] = await Promise.all([
      this.#respond(interaction, Reply.DeferredChannelMessageWithSource, { flags: MessageFlags.Ephemeral }),
      this.listener.receive(event),
    ]);
    const thinking = Routes.webhookMessage(application_id, token);
    if (first === undefined) await this.api.send("DELETE", thinking, { auth: false });
    else await this.api.send("PATCH", thinking, { body: render({ text: first }), auth: false });
    await this.#sendEphemeral(interaction, rest);
  }

  async #click(
    interaction: Interaction,
    handle: ControlId,
    user: string,
    channelInfo: CachedChannel,
  ): Promise<Notice | undefined> {
    const { id, data } = interaction;
    const { kind, action, detail, request } = handle;
    const picker = `${user}/${request}`;
    if (kind === "part") {
      this.#picks.set(picker, { ...this.#picks.get(picker), [detail]: indexes(data.values) });
      return undefined;
    }
    const choice: Choice = { action };
    const draft = kind === "page" || kind === "send" ? await this.listener.form?.(request, user) : undefined;
    if (draft) {
      fillDraft(draft, interaction);
      if (kind === "page" && draft.fields.length > DIALOG_FIELDS)
        return [`Page ${Number(detail) + 1} is kept. Press Submit once every page is as you want it.`];
      choice.text = formText(draft.fields, draft.values);
    }
    if (kind === "text") choice.text = flatten(data.components).find(({ value }) => value)?.value ?? "";
    if (kind === "option") choice.choices = indexes([detail]);
    if (kind === "menu") choice.choices = indexes(data.values);
    if (kind === "submit") choice.choices = Object.values(this.#picks.get(picker) ?? {}).flat();
    if (choice.choices?.length === 0) return ["Pick your options in the menus, then press Submit."];
    choice.choices?.sort((a, b) => a - b);
    return this.listener.receive({ type: "click", id, user, channel: channelInfo.channel, request, ...choice });
  }

  async #respond({ id, token }: Interaction, type: Reply, data?: object): Promise<void> {
    await this.api.send("POST", Routes.interactionCallback(id, token), { body: { type, data }, auth: false });
  }

  async #sendEphemeral({ application_id, token }: Interaction, pages: Notice): Promise<void> {
    for (const text of pages) {
      const message = render({ text });
      const body = { ...message, flags: message.flags | MessageFlags.Ephemeral };
      await this.api.send("POST", Routes.webhook(application_id, token), { body, auth: false });
    }
  }
}
