import { z } from "zod";
import { Duration } from "../../../base/units.ts";

const Address = z
  .url({ protocol: /^https?$/, error: "Write an http:// or https:// address.", abort: true })
  .refine((url) => !/^https?:\/\/[^/?#]*@/i.test(url), "Put credentials in `token` or `headers`, not in the address.");

/** `a2a` in an entry of `agents:`. */
export const A2aSettings = z
  .strictObject({
    url: Address.describe("The agent's address, below which its card lies, or that of the card if it ends in .json."),
    endpoint: Address.optional().describe("Where tasks go, in place of the address that the card names."),
    token: z.string().min(1).optional().describe("Sent as a bearer token."),
    headers: z.record(z.string(), z.string()).optional().describe("For other credentials, such as an API key."),
    timeout: Duration.prefault("60s").describe("How long one request may take."),
    maxDuration: Duration.prefault("2h").describe("How long a task may take, without the waits for its questions."),
  })
  .refine(({ token, headers = {} }) => !token || !Object.keys(headers).some((name) => /^authorization$/i.test(name)), {
    error: "Give either `token` or an Authorization header.",
    path: ["token"],
  });
export type A2aSettings = z.infer<typeof A2aSettings>;
