import { z } from "zod";
import { type Actor, TRIGGER } from "../agent/log/inputs.ts";

const Text = z.string().trim().min(1);

/** The `api:` section. The config's schema gives the forms of a name and of an id, since this folder knows no platform. */
export const apiSettings = (Name: z.ZodString, Id: z.ZodString) =>
  z.strictObject({
    tokens: z.record(Name, z.strictObject({ token: Text, channels: z.array(Id).min(1) })).default({}),
    signIn: z
      .strictObject({
        issuer: z.url({ protocol: /^https?$/, error: "Write an address such as https://id.example.com." }),
        clientId: Text,
        clientSecret: Text,
      })
      .optional(),
    people: z.record(Text, Id).default({}),
    a2a: z.strictObject({ channel: Id }).optional(),
  });
export type ApiSettings = z.infer<ReturnType<typeof apiSettings>>;

/** A token asks as a trigger does: with the operator's rights, and with no say in a card. No trigger's name has a colon. */
export const tokenActor = (name: string): Actor => ({ id: `${TRIGGER}api:${name}`, name: `the ${name} token` });
