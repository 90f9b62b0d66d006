import type { z } from "zod";
import { ERASED } from "./phrases.ts";

/**
 * The keys whose strings the bot or its config made, and that the fold needs. Any other string counts as text, so a new
 * field is erased unless it is listed here.
 */
const NAMES = new Set(
  `id type kind writer run sideRun job frame call caller request topic role member peer agent tool name label input action
   model modelId purpose timezone parallel notify loaded typed mediaType language settings outcome`.split(/\s+/),
);
/** These hold no text at any depth. */
const RECORDS = new Set(
  "actor requester author terms versions charge checkpoint shortfall requirements signOff".split(" "),
);
/** Below these, no key is a name: a person, a model or a peer has chosen it, or its string. */
const FREE_FORM = new Set(["args", "with", "inputs", "output", "form"]);

type Edit = (text: string) => string;

/** Empty text stays empty, since the fold tells an empty answer from any other. */
export const blank: Edit = (text) => (text.trim() ? ERASED : text);

function edited(value: unknown, edit: Edit, key: string, free: boolean): unknown {
  if (typeof value === "string") return free || !NAMES.has(key) ? edit(value) : value;
  if (typeof value !== "object" || value === null || (!free && RECORDS.has(key))) return value;
  // Arguments can hold words in their keys and numbers too.
  if (!free && key === "args" && edit === blank) return {};
  if (Array.isArray(value)) return value.map((item) => edited(item, edit, key, free || FREE_FORM.has(key)));
  // A step's name may have been filled in from a runbook's inputs.
  const nameIsText = "mediaType" in value || "step" in value;
  return Object.fromEntries(
    Object.entries(value).map(([name, item]) => [
      name,
      edited(item, edit, name, free || FREE_FORM.has(key) || (nameIsText && name === "name")),
    ]),
  );
}

/** A copy of a tool's arguments with each string edited. */
export const editArguments = (args: unknown, edit: Edit): unknown => edited(args, edit, "args", false);

/** A copy with each text edited. A string that the schema takes only from a fixed list is no text, and stays. */
export function editTexts<T>(schema: z.ZodType<T>, value: T, edit: Edit): T {
  const copy = edited(value, edit, "", false);
  const holderOf = (root: unknown, path: PropertyKey[]) => path.reduce((at, key) => Object(at)[key], root);
  for (const { code, path } of schema.safeParse(copy).error?.issues ?? []) {
    const [above, key = ""] = [path.slice(0, -1), path.at(-1)];
    if (code === "invalid_value") Object(holderOf(copy, above))[key] = holderOf(value, path);
  }
  return schema.parse(copy);
}

export function textsOf(value: unknown): string[] {
  const texts: string[] = [];
  const note: Edit = (text) => {
    texts.push(text);
    return text;
  };
  edited(value, note, "", false);
  return texts;
}
