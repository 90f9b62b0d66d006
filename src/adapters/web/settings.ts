import { z } from "zod";

const ChannelName = z
  .string()
  .trim()
  .regex(/^[a-z0-9][a-z0-9_-]{0,39}$/, "A channel's name is lower-case letters, digits, - and _, as in incidents.");

const HostName = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^([\w.-]+|\[[\da-f:]+\])(:\d+)?$/, "Write only the host, as in chat.example.com, with no scheme or path.");

export const WebSettings = z.strictObject({
  /** Policies name them with the platform, as in `web:general`. */
  channels: z.array(ChannelName).min(1).default(["general", "incidents"]),
  /** Further names under which browsers may reach the chat, beside loopback and `http.host`. */
  hosts: z.array(HostName).default([]),
  /** Where the microphone's sound is taken in, if not at `http.host`. */
  audioHost: z.union([z.ipv4(), z.ipv6()], "Write an IP address of this machine, or 0.0.0.0 for all.").optional(),
  /** Replaces the token that the bot makes for itself. */
  token: z
    .string()
    .trim()
    .regex(/^[\w-]{24,}$/, "Use 24 or more letters and digits, as from: openssl rand -hex 24")
    .optional(),
});
export type WebSettings = z.infer<typeof WebSettings>;
