import { createHash, randomBytes } from "node:crypto";

/** Sixteen hex digits that stand for a text. */
export const digest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);

export const randomId = (): string => randomBytes(7).toString("hex");
