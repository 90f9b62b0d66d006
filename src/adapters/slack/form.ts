import type { types } from "@slack/bolt";
import { z } from "zod";
import { type Field, helpFor } from "../../base/form-text.ts";
import type { FormDraft } from "../../channels/adapter.ts";
import { optionsOf } from "./controls.ts";
import { plainText } from "./text.ts";

const MAX = { label: 2000, input: 3000 };

function elementOf({ options: labels, multiple, type }: Field, given: string[]): types.InputBlockElement {
  const action_id = "value";
  if (!labels) {
    const initial_value = given[0]?.slice(0, MAX.input).toWellFormed() || undefined;
    return { type: "plain_text_input", action_id, multiline: !type && initial_value?.includes("\n"), initial_value };
  }
  const options = optionsOf(labels);
  const chosen = options.filter((_, index) => given.includes(labels[index] ?? ""));
  return multiple
    ? { type: "multi_static_select", action_id, options, ...(chosen.length && { initial_options: chosen }) }
    : { type: "static_select", action_id, options, initial_option: chosen[0] };
}

export const formBlocks = ({ fields, values }: FormDraft): types.InputBlock[] =>
  fields.map((field, position) => {
    const hint = helpFor(field);
    return {
      type: "input",
      block_id: `${position}`,
      label: plainText(field.label, MAX.label),
      hint: hint ? plainText(hint, MAX.label) : undefined,
      optional: !field.required,
      element: elementOf(field, values[position] ?? []),
    };
  });

const Option = z.object({ value: z.coerce.number() });
const Entered = z.object({
  value: z.string().nullish(),
  selected_option: Option.nullish(),
  selected_options: z.array(Option).nullish(),
});
export const ViewState = z.record(z.string(), z.record(z.string(), Entered));

/** Puts what a submitted dialog holds into the draft. */
export function fillDraft({ fields, values }: FormDraft, state: z.infer<typeof ViewState>): void {
  for (const [position, { options }] of fields.entries()) {
    const { value, selected_option, selected_options } = state[position]?.value ?? {};
    const picks = selected_options ?? (selected_option ? [selected_option] : []);
    values[position] = options ? picks.flatMap((pick) => options[pick.value] ?? []) : value ? [value] : [];
  }
}
