import type { App } from "@slack/bolt";
import { z } from "zod";
import { formText } from "../../base/form-text.ts";
import type { Choice, Listener, Notice } from "../../channels/adapter.ts";
import { type Api, isDirect, slackId } from "./api.ts";
import { ActionId, DIALOG, dialog, Origin, requestOf } from "./controls.ts";
import { fillDraft, formBlocks, ViewState } from "./form.ts";
import { notify, type Recipient } from "./notices.ts";
import { readable } from "./text.ts";

/** Slack's command names are shared by all apps, so only a few commands have their own. All work under this one. */
const UMBRELLA = "/threadhand";

const Id = z.object({ id: z.string() });
const Index = z.string().regex(/^\d+$/).transform(Number);
const Option = z.object({ value: Index });

const Command = z.object({
  command: z.string(),
  text: z.string().default(""),
  user_id: z.string(),
  channel_id: z.string(),
  trigger_id: z.string(),
  response_url: z.string().optional(),
});

const Click = z.object({
  user: Id,
  channel: Id,
  trigger_id: z.string(),
  response_url: z.string().optional(),
  container: z.object({ thread_ts: z.string().optional() }).optional(),
  message: z.object({ ts: z.string(), thread_ts: z.string().optional() }).optional(),
  state: z
    .object({
      values: z.record(z.string(), z.record(z.string(), z.object({ selected_options: z.array(Option).nullish() }))),
    })
    .optional(),
  actions: z.tuple([
    z.object({
      action_id: ActionId,
      block_id: z.string(),
      action_ts: z.string(),
      value: z.string().optional(),
      selected_option: z.object({ value: z.string() }).nullish(),
    }),
  ]),
});

const Submission = z.object({
  user: Id,
  view: z.object({
    id: z.string(),
    private_metadata: z.string(),
    state: z.object({ values: ViewState }),
  }),
});

function ticked({ state }: z.infer<typeof Click>): number[] {
  const elements = Object.values(state?.values ?? {}).flatMap((block) => Object.values(block));
  return elements.flatMap((element) => element.selected_options?.map(({ value }) => value) ?? []).sort((a, b) => a - b);
}

/** Hands on commands, clicks and dialogs. Each is acknowledged before anything else is done. */
export function listenToInteractions(app: App, { receive, form }: Listener, api: Api): void {
  const send = ({ user, channel }: Recipient, id: string, request: string, choice: Choice) =>
    receive({ type: "click", id, user: slackId(user), channel: slackId(channel), request, ...choice });

  async function use(click: z.infer<typeof Click>, recipient: Recipient): Promise<Notice | undefined> {
    const [{ action_id, block_id, action_ts, value, selected_option }] = click.actions;
    const [kind, action] = action_id;
    const request = requestOf(block_id);
    const choose = (choices?: number[]) =>
      send(recipient, `${recipient.user}-${action_ts}`, request, { action, choices });
    switch (kind) {
      case "press":
        return choose();
      case "pick":
        return choose([Index.parse(selected_option?.value ?? value)]);
      case "tick":
        return undefined;
      case "submit":
        return ticked(click).length > 0 ? choose(ticked(click)) : ["Choose at least one option, then press Submit."];
      case "form":
      case "dialog": {
        const draft = kind === "form" ? await form?.(request, recipient.user) : undefined;
        if (kind === "form" && !draft) return choose();
        const origin = { channel: recipient.channel, thread: recipient.thread, request, action, isForm: draft && true };
        const view = dialog(value ?? "Your reply", origin, draft && formBlocks(draft));
        return api.send("views.open", { trigger_id: click.trigger_id, view }).then(
          () => undefined,
          () => ["Slack did not open the dialog. Press the button again."],
        );
      }
    }
  }

  app.action(/./, async ({ ack, body }) => {
    await ack();
    const click = Click.parse(body);
    const thread = click.container?.thread_ts ?? click.message?.thread_ts;
    // A card that is itself a thread's root was clicked in the channel.
    const inThread = thread === click.message?.ts ? undefined : thread;
    const recipient = {
      user: click.user.id,
      channel: click.channel.id,
      thread: inThread,
      responseUrl: click.response_url,
    };
    await notify(api, recipient, await use(click, recipient));
  });

  app.view(DIALOG, async ({ ack, body }) => {
    await ack();
    const { user, view } = Submission.parse(body);
    const { request, action, isForm, ...place } = Origin.parse(JSON.parse(view.private_metadata));
    const recipient = { user: user.id, ...place };
    const draft = isForm ? await form?.(request, user.id) : undefined;
    if (draft) fillDraft(draft, view.state.values);
    const text = draft ? formText(draft.fields, draft.values) : (view.state.values.reply?.text?.value ?? "");
    await notify(api, recipient, await send(recipient, view.id, request, { action, text }));
  });

  app.command(/./, async ({ ack, body }) => {
    await ack();
    const { command, text, user_id: user, channel_id: channel, trigger_id: id, response_url } = Command.parse(body);
    const typed = readable(text, new Map()).trim();
    const line = command === UMBRELLA ? typed || "help" : `${command} ${typed}`;
    const [, name = "", args = ""] = /^\/?(\S*)\s*(.*)$/s.exec(line) ?? [];
    const direct = isDirect(channel);
    const where = { user: slackId(user), channel: slackId(channel), direct, ...(direct && { thread: channel }) };
    const notice = await receive({ type: "command", id, name: name.toLowerCase(), args, ...where });
    await notify(api, { user, channel, responseUrl: response_url }, notice);
  });
}
