import { z } from "zod";
import { hostPatternOf } from "../../../../base/hosts.ts";

const Host = z
  .string()
  .refine((host) => hostPatternOf(host), "Write a name, such as auth.example.com or *.example.com:8443.");

/** `mcp.NAME.oauth`. A server that is its own authorization server, and registers clients itself, needs none of it. */
export const OAuthSettings = z
  .strictObject({
    issuer: z
      .url({ protocol: /^https?$/, error: "Write an https:// address." })
      .optional()
      .describe("The authorization server. No other is used."),
    hosts: z.array(Host).optional().describe("Hosts that OAuth may reach, besides those of `url` and `issuer`."),
    grant: z
      .enum(["authorization_code", "client_credentials"])
      .optional()
      .describe("With client_credentials, the bot gets its tokens without a login. Default: authorization_code."),
    clientId: z.string().min(1).optional().describe("Without it, each login registers a client."),
    clientSecret: z.string().min(1).optional(),
    privateKey: z.string().min(1).optional().describe("An RSA or EC key as PEM, in place of `clientSecret`."),
    scopes: z
      .array(z.string().regex(/^\S+$/, "Write each scope as an item of its own."))
      .optional()
      .describe("Default: those that the server asks for."),
  })
  .superRefine(({ issuer, grant, clientId, clientSecret, privateKey }, context) => {
    const refuse = (message: string) => context.addIssue({ code: "custom", message });
    const hasSecret = Boolean(clientSecret ?? privateKey);
    if (clientSecret && privateKey) refuse("Give either `clientSecret` or `privateKey`.");
    if (grant === "client_credentials" && !hasSecret) refuse("This grant needs `clientSecret` or `privateKey`.");
    if (hasSecret && !clientId) refuse("Give the `clientId` that the secret belongs to.");
    if (hasSecret && !issuer) refuse("Give `issuer` too, so that the MCP server cannot choose who gets the secret.");
  });
