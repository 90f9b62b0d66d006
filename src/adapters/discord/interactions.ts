import { LruMap } from "../../base/lru-map.ts";
import type { Choice, Notice, Receive } from "../../channels/adapter.ts";
import type { Api } from "./api.ts";
import type { CachedChannel } from "./channel-cache.ts";
import { type ControlId, dialog, parseControlId } from "./controls.ts";
import { render } from "./render.ts";
import { InteractionType, MessageFlags, InteractionResponseType as Reply, Routes } from "./sdk.ts";
import { flatten, type Interaction } from "./wire.ts";

const indexes = (values: string[]): number[] => values.filter((value) => /^\d+$/.test(value)).map(Number);

/** Answers slash commands, clicks and dialogs. The work starts while the acknowledgement is still on its way. */
export class Interactions {
  /** What each person has picked so far in a choice that spans several menus, by menu. */
  readonly #picks = new LruMap<Record<string, number[]>>(500);

  constructor(
    private readonly api: Api,
    private readonly receive: Receive,
  ) {}

  async handle(interaction: Interaction, user: string, channelInfo: CachedChannel): Promise<void> {
    if (interaction.type === InteractionType.ApplicationCommand) return this.#command(interaction, user, channelInfo);
    const handle = parseControlId(interaction.data.custom_id);
    if (handle?.kind === "ask") return this.#respond(interaction, Reply.Modal, dialog(handle));
    const [, notice] = await Promise.all([
      this.#respond(interaction, Reply.DeferredMessageUpdate),
      handle ? this.#click(interaction, handle, user, channelInfo) : ["That control is no longer in use."],
    ]);
    await this.#sendEphemeral(interaction, notice ?? []);
  }

  async #command(interaction: Interaction, user: string, { channel, thread, guild }: CachedChannel): Promise<void> {
    const { id, data, application_id, token } = interaction;
    const args = String(data.options[0]?.value ?? "").trim();
    const [, [first, ...rest] = []] = await Promise.all([
      this.#respond(interaction, Reply.DeferredChannelMessageWithSource, { flags: MessageFlags.Ephemeral }),
      this.receive({ type: "command", id, user, name: data.name, args, channel, thread, direct: !guild }),
    ]);
    const thinking = Routes.webhookMessage(application_id, token);
    if (first === undefined) await this.api.send("DELETE", thinking, { auth: false });
    else await this.api.send("PATCH", thinking, { body: render({ text: first }), auth: false });
    await this.#sendEphemeral(interaction, rest);
  }

  async #click(
    { id, data }: Interaction,
    handle: ControlId,
    user: string,
    channelInfo: CachedChannel,
  ): Promise<Notice | undefined> {
    const { kind, action, detail, request } = handle;
    const picker = `${user}/${request}`;
    if (kind === "part") {
      this.#picks.set(picker, { ...this.#picks.get(picker), [detail]: indexes(data.values) });
      return undefined;
    }
    const choice: Choice = { action };
    if (kind === "text") choice.text = flatten(data.components).find(({ value }) => value)?.value ?? "";
    if (kind === "option") choice.choices = indexes([detail]);
    if (kind === "menu") choice.choices = indexes(data.values);
    if (kind === "submit") choice.choices = Object.values(this.#picks.get(picker) ?? {}).flat();
    if (choice.choices?.length === 0) return ["Pick your options in the menus, then press Submit."];
    choice.choices?.sort((a, b) => a - b);
    return this.receive({ type: "click", id, user, channel: channelInfo.channel, request, ...choice });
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
