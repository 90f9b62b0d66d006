import { z } from "zod";

/** An argument that may be left out. Some models fill every argument, so a filler that `schema` refuses counts as none. */
export function optional<Schema extends z.ZodType>(schema: Schema, fillers: unknown[] = [null, "", 0]) {
  const isFiller = (value: unknown) => fillers.includes(value) && !schema.safeParse(value).success;
  return z.preprocess((value) => (isFiller(value) ? undefined : value), schema.optional()).optional();
}
