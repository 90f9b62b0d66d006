import type { z } from "zod";

/** A field of a provider's answer that counts as absent if it has another shape. */
export const optional = <T>(schema: z.ZodType<T>) => schema.optional().catch(undefined);

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Undefined if the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
