import type {
  APIActionRowComponent,
  APIButtonComponentWithCustomId,
  APIComponentInMessageActionRow,
  APIModalInteractionResponseCallbackData,
  APISelectMenuOption,
} from "discord.js";
import { z } from "zod";
import { clip, oneLine, tail } from "../../base/text.ts";
import { ACTIONS, type Control, PlatformError } from "../../channels/adapter.ts";
import { ButtonStyle, ComponentType, TextInputStyle } from "./sdk.ts";

const [ROW_BUTTONS, MAX_OPTIONS, SHORT_LABEL, ID_LENGTH] = [5, 250, 40, 100];
export const [MENU_OPTIONS, DIALOG_FIELDS] = [25, 5];
const STYLES = { primary: ButtonStyle.Success, danger: ButtonStyle.Danger } as const;

/**
 * What a control does. It is all in the `custom_id`, so cards outlive a restart. `detail` is an option's index, a menu's
 * number or a dialog's title. A "part" is one menu of a multiple choice that spans several, which "submit" sends.
 * "form" opens a page of a form, "page" is that page filled in, and "send" sends a form of several pages.
 */
const ControlId = z.object({
  kind: z.enum(["button", "option", "menu", "part", "submit", "ask", "text", "form", "page", "send"]),
  action: z.enum(ACTIONS),
  detail: z.string(),
  request: z.string(),
});
export type ControlId = z.infer<typeof ControlId>;

export function customId({ kind, action, detail, request }: ControlId): string {
  const spare = ID_LENGTH - `${kind}|${action}||${request}`.length;
  if (spare < 3) throw new PlatformError("refused", "The request's id is too long for a Discord control.");
  return `${kind}|${action}|${clip(detail.replaceAll("|", "/"), spare).toWellFormed()}|${request}`;
}

export function parseControlId(id: string): ControlId | undefined {
  const [kind, action, detail, ...request] = id.split("|");
  return ControlId.safeParse({ kind, action, detail, request: request.join("|") }).data;
}

export const labelOf = (text: string, length: number): string => oneLine(text, length).toWellFormed() || "(blank)";

function button(label: string, control: ControlId, style?: keyof typeof STYLES): APIButtonComponentWithCustomId {
  return {
    type: ComponentType.Button,
    style: style ? STYLES[style] : ButtonStyle.Secondary,
    label: labelOf(label, 80),
    custom_id: customId(control),
  };
}

/** Long labels tend to differ at their ends, so the line below shows the end. */
export function option(text: string, index: number): APISelectMenuOption {
  const rest = text.replace(/\s+/g, " ").trim().slice(99);
  const description = rest.length > 1 ? `…${tail(rest.replace(/^\p{Cs}/u, ""), 99).toWellFormed()}` : undefined;
  return { label: labelOf(text, 100), value: String(index), description };
}

function chunks<Item>(items: Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));
}

function choices(labels: string[], multiple: boolean, request: string): APIComponentInMessageActionRow[] {
  const control = (kind: ControlId["kind"], index: number): ControlId => ({
    kind,
    action: "answer",
    detail: `${index}`,
    request,
  });
  if (labels.length > MAX_OPTIONS) {
    throw new PlatformError("refused", `Discord shows at most ${MAX_OPTIONS} options. Offer fewer.`);
  }
  if (!multiple && labels.length <= ROW_BUTTONS && labels.every((label) => label.length <= SHORT_LABEL)) {
    return labels.map((label, index) => button(label, control("option", index)));
  }
  const pages = chunks(labels.map(option), MENU_OPTIONS);
  const inParts = multiple && pages.length > 1;
  const menus = pages.map((options, page): APIComponentInMessageActionRow => {
    const range = pages.length > 1 ? ` (${page * MENU_OPTIONS + 1}–${page * MENU_OPTIONS + options.length})` : "";
    return {
      type: ComponentType.StringSelect,
      custom_id: customId(control(inParts ? "part" : "menu", page)),
      placeholder: `${multiple ? "Choose one or more" : "Choose one"}${range}`,
      options,
      min_values: inParts ? 0 : 1,
      max_values: multiple ? options.length : 1,
    };
  });
  return inParts ? [...menus, button("Submit", control("submit", 0), "primary")] : menus;
}

/** A dialog holds five fields, so a longer form has a button for each page. */
function formButtons(label: string, fields: number, control: Omit<ControlId, "kind" | "detail">) {
  const open = (text: string, page: number) => button(text, { ...control, kind: "form", detail: `${page}` });
  if (fields <= DIALOG_FIELDS) return [open(label, 0)];
  const pages = Array.from({ length: Math.ceil(fields / DIALOG_FIELDS) }, (_, page) => open(`Page ${page + 1}…`, page));
  return [...pages, button("Submit", { ...control, kind: "send", detail: "" }, "primary")];
}

export function controlRows(
  request: string,
  controls: Control[],
): APIActionRowComponent<APIComponentInMessageActionRow>[] {
  const elements = controls.flatMap((control, index) => {
    if (control.type === "options") return choices(control.labels, control.multiple, request);
    const { label, action } = control;
    if (control.type === "text" && control.form) return formButtons(label, control.form.length, { action, request });
    return control.type === "text"
      ? button(label, { kind: "ask", action, detail: labelOf(control.prompt, 45), request })
      : button(label, { kind: "button", action, detail: `${index}`, request }, control.style);
  });
  const menus = elements.filter(({ type }) => type !== ComponentType.Button).map((menu) => [menu]);
  const buttons = elements.filter(({ type }) => type === ComponentType.Button);
  return [...menus, ...chunks(buttons, ROW_BUTTONS)].map((components) => ({
    type: ComponentType.ActionRow,
    components,
  }));
}

export function dialog(control: ControlId): APIModalInteractionResponseCallbackData {
  return {
    custom_id: customId({ ...control, kind: "text", detail: "" }),
    title: control.detail,
    components: [
      {
        type: ComponentType.Label,
        label: control.detail,
        component: { type: ComponentType.TextInput, custom_id: "text", style: TextInputStyle.Paragraph },
      },
    ],
  };
}
