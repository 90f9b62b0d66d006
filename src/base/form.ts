import { z } from "zod";
import { type Field, type FormValues, isNumeric, ruleOf, valuesIn } from "./form-text.ts";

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

const TYPES: Record<NonNullable<Field["type"]>, z.ZodType> = {
  number: z.string().regex(/^-?\d*\.?\d+(e[+-]?\d+)?$/i),
  integer: z.string().regex(/^-?\d{1,15}$/),
  email: z.email(),
  uri: z.url(),
  date: z.iso.date(),
  "date-time": z.iso.datetime({ offset: true }),
};

/** A sentence that says what to write, if the field does not take `given`. */
export function problemOf(field: Field, given: string[]): string | undefined {
  const { label, required, options, multiple, type, min = -Infinity, max = Infinity } = field;
  const [first] = given;
  if (first === undefined) return required ? `“${label}” is required.` : undefined;
  if (given.length > 1 && !multiple) return `“${label}” takes one value.`;
  if (options && !given.every((each) => options.includes(each)))
    return `“${label}” takes ${multiple ? "any" : "one"} of: ${options.join(", ")}.`;
  const size = options ? given.length : isNumeric(field) ? Number(first) : [...first].length;
  const fits = (!type || TYPES[type].safeParse(first).success) && size >= min && size <= max;
  return fits ? undefined : `“${label}” takes ${ruleOf(field)}.`;
}

/** Reads a typed or submitted answer to a form. Each problem is a sentence that says what to write. */
export function readForm(fields: Field[], text: string): { values: FormValues; problems: string[] } {
  const values = valuesIn(fields, text);
  if (!values) return { values: [], problems: [`Write a line for each field, such as “${fields[0]?.label}: …”.`] };
  return { values, problems: fields.flatMap((field, position) => problemOf(field, values[position] ?? []) ?? []) };
}
