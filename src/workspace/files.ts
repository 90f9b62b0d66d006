import { z } from "zod";

/** A file in the channel's workspace. */
export const FileRef = z.object({ path: z.string(), name: z.string(), mediaType: z.string(), bytes: z.number() });
export type FileRef = z.infer<typeof FileRef>;

export const attachmentFolder = (session: string): string => `attachments/${session}`;
