// The answer to a form is a text of `label: value` lines, so it can also be typed where no form can be shown.

import { plural } from "./text.ts";

export interface Field {
  /** Unique in its form, on one line, and without a colon. */
  label: string;
  hint?: string;
  required: boolean;
  options?: string[];
  multiple?: boolean;
  type?: "number" | "integer" | "email" | "uri" | "date" | "date-time";
  /** Of a number, of a text's length, or of how many options are chosen. */
  min?: number;
  max?: number;
  initial?: string[];
}

/** By each field's position: its text, or its chosen options. A field that is left empty has none. */
export type FormValues = string[][];

export const initialValues = (fields: Field[]): FormValues => fields.map(({ initial = [] }) => initial);

const TYPE_NAMES: Record<NonNullable<Field["type"]>, string> = {
  number: "a number",
  integer: "a whole number",
  email: "an email address",
  uri: "a URL",
  date: "a date, as in 2026-12-25",
  "date-time": "a time, as in 2026-12-25T15:04:00Z",
};

export const isNumeric = ({ type }: Field): boolean => type === "number" || type === "integer";

function rangeOf(field: Field): string | undefined {
  const { min, max, options } = field;
  const count = (amount: number) => (isNumeric(field) ? `${amount}` : plural(amount, options ? "choice" : "character"));
  if (max === undefined) return min === undefined ? undefined : `at least ${count(min)}`;
  return min === undefined ? `at most ${count(max)}` : `${min} to ${count(max)}`;
}

/** What a field takes, beyond its options, such as "a whole number, 1 to 5". */
export const ruleOf = (field: Field): string =>
  [field.type && TYPE_NAMES[field.type], rangeOf(field)].filter(Boolean).join(", ");

/** What stands beside a field's input. The rule comes first, since the end may be cut off. */
export const helpFor = (field: Field): string => [ruleOf(field), field.hint].filter(Boolean).join(" · ");

/** An empty field gets a line too, where it would otherwise take its initial value or leave the text empty. */
export function formText(fields: Field[], values: FormValues): string {
  const lines = fields.flatMap(({ label, initial }, position) => {
    const given = (values[position] ?? []).map((value) => value.trim()).filter(Boolean);
    if (!given.length) return initial ? `${label}:` : [];
    return given.map((value) => `${label}: ${value.replace(/\r?\n/g, "\n  ")}`);
  });
  return lines.join("\n") || `${fields[0]?.label}:`;
}

const isSame = (a: string, b: string) => a.trim().toLowerCase() === b.trim().toLowerCase();

/** The values that a text gives one field. */
export function chosenIn({ options, multiple }: Field, typed: string): string[] {
  const named = (text: string) => options?.find((each) => each === text) ?? options?.find((each) => isSame(each, text));
  const parts = multiple ? typed.split("\n").flatMap((line) => (named(line) ? line : line.split(","))) : [typed];
  return parts.map((part) => named(part) ?? part.trim()).filter(Boolean);
}

/** Undefined if the text does not begin with a field. A field that it does not name keeps its initial value. */
export function valuesIn(fields: Field[], text: string): FormValues | undefined {
  const entries: { position: number; value: string }[] = [];
  for (const line of text.trim().split(/\r?\n/)) {
    const [, label = "", value = ""] = /^([^\s:][^:]*):(.*)$/s.exec(line) ?? [];
    const position = fields.findIndex((field) => isSame(field.label, label));
    const last = entries.at(-1);
    if (position >= 0) entries.push({ position, value });
    else if (last) last.value += `\n${line.replace(/^ {2}/, "")}`;
    else if (fields.length === 1) entries.push({ position: 0, value: line });
    else return undefined;
  }
  return fields.map((field, position) => {
    const own = entries.filter((entry) => entry.position === position);
    return own.length ? [...new Set(own.flatMap(({ value }) => chosenIn(field, value.trim())))] : (field.initial ?? []);
  });
}
