import { z } from "zod";
import { type Actor, TRIGGER } from "../agent/log/inputs.ts";
import { Duration } from "../base/units.ts";

const Text = z.string().trim().min(1);

export const LONGEST_SIGN_IN_MS = 30 * 86_400_000;

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

const webAddress = (example: string) =>
  z.url({ protocol: /^https?$/, error: `Write an address such as ${example}.`, abort: true });

const Origin = webAddress("https://bot.example.com").refine(
  (url) => new URL(url).href === `${new URL(url).origin}/`,
  "Write only the scheme and host, as in https://bot.example.com. The console cannot be served under a path.",
);

const SignInSettings = z.strictObject({
  issuer: webAddress("https://id.example.com").refine(
    (url) => new URL(url).protocol === "https:" || LOOPBACK.test(new URL(url).hostname),
    "Use https. Plain http is only for a provider on this machine.",
  ),
  clientId: Text,
  clientSecret: Text,
  /** Whether the secret goes to the provider in a header or in the body. */
  clientAuth: z.enum(["basic", "post"]).default("basic"),
  sessionLength: Duration.refine((ms) => ms <= LONGEST_SIGN_IN_MS, "Write 30d or less.").prefault("12h"),
});
export type SignInSettings = z.infer<typeof SignInSettings>;

/** The `api:` section. The config's schema gives the forms of a name and of an id, since this folder knows no platform. */
export const apiSettings = (Name: z.ZodString, Id: z.ZodString) =>
  z.strictObject({
    tokens: z.record(Name, z.strictObject({ token: Text, channels: z.array(Id).min(1) })).default({}),
    url: Origin.optional(),
    signIn: SignInSettings.optional(),
    people: z.record(Text, Id).default({}),
    a2a: z.strictObject({ channel: Id }).optional(),
  });
export type ApiSettings = z.infer<ReturnType<typeof apiSettings>>;

/** A token asks as a trigger does: with the operator's rights, and with no say in a card. No trigger's name has a colon. */
export const tokenActor = (name: string): Actor => ({ id: `${TRIGGER}api:${name}`, name: `the ${name} token` });
