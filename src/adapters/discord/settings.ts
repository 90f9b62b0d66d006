import { z } from "zod";

/** The largest file that every server takes. */
export const UPLOAD_BYTES = 10 * 2 ** 20;

const ServerId = z
  .string()
  .trim()
  .overwrite((id) => id.replace(/^discord:/, ""))
  .regex(/^\d+$/, "Discord needs a server's id, not its name. Turn on Developer Mode, then right-click and copy it.");

export const DiscordSettings = z.strictObject({
  token: z
    .string()
    .trim()
    .overwrite((token) => token.replace(/^Bot\s+/i, ""))
    .regex(/^[!-~]+$/, "Copy the whole token from the Bot page of the Discord Developer Portal."),
  apiUrl: z
    .url({ protocol: /^https?$/ })
    .overwrite((url) => url.replace(/(\/v10)?\/*$/, ""))
    .default("https://discord.com/api"),
  servers: z.array(ServerId).min(1, "List at least one server, or remove this key.").optional(),
});
export type DiscordSettings = z.infer<typeof DiscordSettings>;
