import { z } from "zod";

/** A file in the channel's workspace. */
export const FileRef = z.object({ path: z.string(), name: z.string(), mediaType: z.string(), bytes: z.number() });
export type FileRef = z.infer<typeof FileRef>;

export const attachmentFolder = (session: string): string => `attachments/${session}`;

/** Each holds a folder of saved files for each thread. */
export const SAVED_FOLDERS = ["attachments", "tool-output"];

/** Keeps a folder of the bot's, and itself, out of `git status`. */
export const IGNORE_FILE = { name: ".gitignore", content: Buffer.from("/*\n") };
