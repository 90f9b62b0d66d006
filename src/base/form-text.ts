// The answer to a form is a text of `label: value` lines, so it can also be typed where no form can be shown.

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

function chosenIn({ options, multiple }: Field, typed: string): string[] {
  const named = (text: string) => options?.find((each) => each === text) ?? options?.find((each) => isSame(each, text));
  const parts = multiple && !named(typed) ? typed.split(",") : [typed];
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
