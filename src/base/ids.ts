import { createHash, randomBytes } from "node:crypto";

/** Sixteen hex digits that stand for a text. */
export const digest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);

export const randomId = (): string => randomBytes(7).toString("hex");

/** JSON with its keys in order, so that reordering a config does not change a digest. */
export const canonicalJson = (value: unknown, replace = (_key: string, item: unknown) => item): string =>
  JSON.stringify(value, (key, given) => {
    const item = replace(key, given);
    if (typeof item !== "object" || item === null || Array.isArray(item)) return item;
    return Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
