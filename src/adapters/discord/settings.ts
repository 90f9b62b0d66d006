import { z } from "zod";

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
});
export type DiscordSettings = z.infer<typeof DiscordSettings>;
