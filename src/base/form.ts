import { z } from "zod";
import { type Field, type FormValues, valuesIn } from "./form-text.ts";
import { plural } from "./text.ts";

export const MOST_FIELDS = 25;

export const Form = z
  .array(
    z.object({
      label: z.string(),
      hint: z.string().optional(),
      required: z.boolean(),
      options: z.array(z.string()).optional(),
      multiple: z.boolean().optional(),
      type: z.enum(["number", "integer", "email", "uri", "date", "date-time"]).optional(),
      min: z.number().optional(),
      max: z.number().optional(),
      initial: z.array(z.string()).optional(),
    }) satisfies z.ZodType<Field>,
  )
  .max(MOST_FIELDS);

const TYPES: Record<NonNullable<Field["type"]>, [z.ZodType, string]> = {
  number: [z.string().regex(/^-?\d*\.?\d+(e[+-]?\d+)?$/i), "a number"],
  integer: [z.string().regex(/^-?\d{1,15}$/), "a whole number"],
  email: [z.email(), "an email address"],
  uri: [z.url(), "a URL"],
  date: [z.iso.date(), "a date, as in 2026-12-25"],
  "date-time": [z.iso.datetime({ offset: true }), "a time, as in 2026-12-25T15:04:00Z"],
};

const isNumeric = ({ type }: Field) => type === "number" || type === "integer";

function rangeOf(field: Field): string | undefined {
  const { min, max, options } = field;
  const count = (amount: number) => (isNumeric(field) ? `${amount}` : plural(amount, options ? "choice" : "character"));
  if (max === undefined) return min === undefined ? undefined : `at least ${count(min)}`;
  return min === undefined ? `at most ${count(max)}` : `${min} to ${count(max)}`;
}

/** What a field takes, beyond its options, such as "a whole number, 1 to 5". */
export const ruleOf = (field: Field): string =>
  [field.type && TYPES[field.type][1], rangeOf(field)].filter(Boolean).join(", ");

function problemOf(field: Field, given: string[]): string | undefined {
  const { label, required, options, multiple, type, min = -Infinity, max = Infinity } = field;
  const [first] = given;
  if (first === undefined) return required ? `“${label}” is required.` : undefined;
  if (given.length > 1 && !multiple) return `“${label}” takes one value.`;
  if (options && !given.every((each) => options.includes(each)))
    return `“${label}” takes ${multiple ? "any" : "one"} of: ${options.join(", ")}.`;
  const size = options ? given.length : isNumeric(field) ? Number(first) : [...first].length;
  const fits = (!type || TYPES[type][0].safeParse(first).success) && size >= min && size <= max;
  return fits ? undefined : `“${label}” takes ${ruleOf(field)}.`;
}

/** Reads a typed or submitted answer to a form. Each problem is a sentence that says what to write. */
export function readForm(fields: Field[], text: string): { values: FormValues; problems: string[] } {
  const values = valuesIn(fields, text);
  if (!values) return { values: [], problems: [`Write a line for each field, such as “${fields[0]?.label}: …”.`] };
  return { values, problems: fields.flatMap((field, position) => problemOf(field, values[position] ?? []) ?? []) };
}
