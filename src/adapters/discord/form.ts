import type { APILabelComponent, APIModalInteractionResponseCallbackData } from "discord.js";
import { type Field, helpFor } from "../../base/form-text.ts";
import type { FormDraft } from "../../channels/adapter.ts";
import { type ControlId, customId, DIALOG_FIELDS, labelOf, MENU_OPTIONS, option } from "./controls.ts";
import { ComponentType, TextInputStyle } from "./sdk.ts";
import { flatten, type Interaction } from "./wire.ts";

const LONGEST_INPUT = 4000;

/** A field with more options than a menu holds is typed. The card lists them. */
const menuOf = ({ options }: Field) => (options && options.length <= MENU_OPTIONS ? options : undefined);

function componentOf(field: Field, position: number, given: string[]): APILabelComponent["component"] {
  const { required, multiple, type } = field;
  const custom_id = `${position}`;
  const labels = menuOf(field);
  if (!labels) {
    const value = given.join("\n").slice(0, LONGEST_INPUT).toWellFormed() || undefined;
    const style = type || (field.options && !multiple) ? TextInputStyle.Short : TextInputStyle.Paragraph;
    return { type: ComponentType.TextInput, custom_id, style, required, value };
  }
  return {
    type: ComponentType.StringSelect,
    custom_id,
    required,
    options: labels.map((label, index) => ({ ...option(label, index), default: given.includes(label) })),
    min_values: required ? 1 : 0,
    max_values: multiple ? labels.length : 1,
  };
}

/** The page of a form that the control's `detail` numbers. */
export function formDialog(control: ControlId, { fields, values }: FormDraft): APIModalInteractionResponseCallbackData {
  const first = Number(control.detail) * DIALOG_FIELDS;
  return {
    custom_id: customId({ ...control, kind: "page" }),
    title: "Your answer",
    components: fields.slice(first, first + DIALOG_FIELDS).map((field, offset) => {
      const hint = helpFor(field);
      return {
        type: ComponentType.Label,
        label: labelOf(field.label, 45),
        description: hint ? labelOf(hint, 100) : undefined,
        component: componentOf(field, first + offset, values[first + offset] ?? []),
      };
    }),
  };
}

/** Puts what a submitted page holds into the draft. */
export function fillDraft({ fields, values }: FormDraft, { data }: Interaction): void {
  for (const { custom_id, value, values: picks } of flatten(data.components)) {
    const position = Number(custom_id ?? Number.NaN);
    const field = fields[position];
    if (field)
      values[position] = value ? [value] : (picks ?? []).flatMap((pick) => menuOf(field)?.[Number(pick)] ?? []);
  }
}
