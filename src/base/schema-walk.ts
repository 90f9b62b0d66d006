import { z } from "zod";

type Schema = z.core.$ZodType;

/** The forms of input that a schema accepts: its plain schemas, with wrappers removed and unions split. */
export function formsOf(schema: Schema): Schema[] {
  if (schema instanceof z.ZodUnion) return schema.options.flatMap(formsOf);
  if (schema instanceof z.ZodPipe) return formsOf(schema.in instanceof z.ZodTransform ? schema.out : schema.in);
  if (schema instanceof z.ZodLazy) return formsOf(schema.unwrap());
  const { def } = schema._zod;
  return "innerType" in def ? formsOf(def.innerType as Schema) : [schema];
}

export const accepts = (forms: Schema[], ...types: string[]): boolean =>
  forms.some((form) => types.includes(form._zod.def.type));

/** The forms that the value under `key` may take. */
export const formsUnder = (forms: Schema[], key: PropertyKey): Schema[] =>
  forms.flatMap((form) => {
    if (form instanceof z.ZodArray) return typeof key === "number" ? formsOf(form.element) : [];
    if (form instanceof z.ZodRecord) return typeof key === "string" ? formsOf(form.valueType) : [];
    if (form instanceof z.ZodTuple) {
      const item = form.def.items[Number(key)] ?? form.def.rest;
      return item ? formsOf(item) : [];
    }
    return form instanceof z.ZodObject && Object.hasOwn(form.shape, key) ? formsOf(form.shape[String(key)]) : [];
  });

export const keysOf = (forms: Schema[]): string[] => [
  ...new Set(forms.flatMap((form) => (form instanceof z.ZodObject ? Object.keys(form.shape) : []))),
];

/** The fixed values of enums and literals. */
export const choicesOf = (forms: Schema[]): unknown[] => forms.flatMap((form) => [...(form._zod.values ?? [])]);

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
