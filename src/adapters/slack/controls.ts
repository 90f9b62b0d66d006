import type { types } from "@slack/bolt";
import { z } from "zod";
import { ACTIONS, type Action, type Control, type View } from "../../channels/adapter.ts";
import { plainText } from "./text.ts";

const MAX = { label: 75, buttons: 5, buttonLabel: 30, checkboxes: 10, options: 100, title: 24, prompt: 2000 };

/** What using an element means. "tick" only changes a multiple choice, which "submit" then sends. */
const Use = z.enum(["press", "dialog", "form", "pick", "tick", "submit"]);

const actionId = (use: z.infer<typeof Use>, action: Action, index: number) => `${use}:${action}:${index}`;
export const ActionId = z
  .string()
  .transform((id) => id.split(":"))
  .pipe(z.tuple([Use, z.enum(ACTIONS), z.string()]));

// Block ids stay the same across edits, or Slack would forget what a person has ticked.
const blockId = (row: string, request: string) => `${row}:${request}`;
export const requestOf = (block: string): string => block.slice(block.indexOf(":") + 1);

const button = (label: string, action_id: string, rest: Partial<types.Button> = {}): types.Button => ({
  type: "button",
  text: plainText(label, MAX.label),
  action_id,
  ...rest,
});

/** Numbers the options where clipping would make different ones look the same. */
export function optionsOf(labels: string[]) {
  const clipped = new Set(labels.map((label) => plainText(label, MAX.label).text));
  const numbered = clipped.size < new Set(labels).size;
  return labels.slice(0, MAX.options).map((label, index) => ({
    text: plainText(numbered ? `${index + 1}. ${label}` : label, MAX.label),
    value: String(index),
  }));
}

function chooser({ labels, multiple }: Control & { type: "options" }, block_id: string): types.KnownBlock {
  const options = optionsOf(labels);
  const action_id = actionId(multiple ? "tick" : "pick", "answer", 0);
  if (multiple && options.length <= MAX.checkboxes)
    return { type: "actions", block_id, elements: [{ type: "checkboxes", action_id, options }] };
  if (multiple) {
    const text = plainText("Choose one or more", MAX.label);
    return { type: "section", block_id, text, accessory: { type: "multi_static_select", action_id, options } };
  }
  if (options.length > MAX.buttons || labels.some((label) => label.length > MAX.buttonLabel)) {
    const placeholder = plainText("Choose one", MAX.label);
    return { type: "actions", block_id, elements: [{ type: "static_select", action_id, placeholder, options }] };
  }
  const elements = options.map((option, index) => button("", actionId("pick", "answer", index), option));
  return { type: "actions", block_id, elements };
}

function buttonsOf(control: Control, index: number): types.Button[] {
  switch (control.type) {
    case "button":
      return [button(control.label, actionId("press", control.action, index), { style: control.style })];
    case "text": {
      const value = plainText(control.prompt, MAX.prompt).text;
      return [button(control.label, actionId(control.form ? "form" : "dialog", control.action, index), { value })];
    }
    case "options":
      return control.multiple ? [button("Submit", actionId("submit", "answer", index), { style: "primary" })] : [];
  }
}

export function controlBlocks({ request, controls }: NonNullable<View["card"]>): types.KnownBlock[] {
  const usable = controls.filter((control) => control.type !== "options" || control.labels.length > 0);
  const blocks = usable.flatMap((control, index) =>
    control.type === "options" ? [chooser(control, blockId(`options${index}`, request))] : [],
  );
  const elements = usable.flatMap(buttonsOf);
  if (elements.length > 0) blocks.push({ type: "actions", block_id: blockId("buttons", request), elements });
  return blocks;
}

/** A submitted dialog names no message, so it carries its origin along. */
export const Origin = z.object({
  channel: z.string(),
  thread: z.string().optional(),
  request: z.string(),
  action: z.enum(ACTIONS),
  isForm: z.boolean().optional(),
});

export const DIALOG = "threadhand_text";

export function dialog(prompt: string, origin: z.infer<typeof Origin>, form?: types.InputBlock[]): types.ModalView {
  const short = prompt.length <= MAX.title;
  const label = { type: "plain_text", text: prompt } as const;
  const general = plainText("Your reply", MAX.title);
  return {
    type: "modal",
    callback_id: DIALOG,
    private_metadata: JSON.stringify(origin),
    title: short ? label : general,
    submit: plainText("Send", MAX.title),
    close: plainText("Cancel", MAX.title),
    blocks: form ?? [
      {
        type: "input",
        block_id: "reply",
        label,
        element: { type: "plain_text_input", action_id: "text", multiline: true, focus_on_load: true },
      },
    ],
  };
}
