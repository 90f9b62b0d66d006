import { z } from "zod";

/** What each kind of token starts with, and where Slack shows it. */
export const TOKENS = {
  bot: { prefix: "xoxb-", name: "bot token", where: "OAuth & Permissions > Bot User OAuth Token" },
  app: { prefix: "xapp-", name: "app-level token", where: "Basic Information > App-Level Tokens" },
} as const;
export type TokenKind = keyof typeof TOKENS;

/** What is wrong with a token's shape, if anything. It never quotes the token. */
export function tokenProblem(kind: TokenKind, token: string): string | undefined {
  const { prefix, name } = TOKENS[kind];
  const other = TOKENS[kind === "bot" ? "app" : "bot"];
  if (token.startsWith(other.prefix))
    return `This is the ${other.name} (${other.prefix}…), not the ${name} (${prefix}…); the two may be swapped.`;
  if (token.startsWith("xoxe"))
    return "This token rotates, and Threadhand cannot renew it. Create the app anew from the manifest, which leaves token rotation off.";
  if (token.startsWith("xoxp-")) return `This is a person's token (xoxp-…), not the ${name} (${prefix}…).`;
  if (!token.startsWith(prefix)) return `The ${name} starts with ${prefix}.`;
  return /^[!-~]+$/.test(token) ? undefined : `The ${name} has a space or a stray character in it.`;
}

const Token = (kind: TokenKind) =>
  z
    .string()
    .trim()
    .superRefine((token, context) => {
      const problem = tokenProblem(kind, token);
      if (problem) context.addIssue(`${problem} Copy it from ${TOKENS[kind].where} in the app's settings.`);
    });

export const SLACK_API = "https://slack.com/api/";

export const SlackSettings = z
  .strictObject({
    botToken: Token("bot").describe("The Bot User OAuth Token, xoxb-…"),
    appToken: Token("app").optional().describe("An app-level token with connections:write, for Socket Mode."),
    signingSecret: z.string().trim().min(1).optional().describe("For HTTP events at /slack/events, if no appToken."),
    apiUrl: z
      .url({ protocol: /^https?$/ })
      .default(SLACK_API)
      .describe("The Web API's address, for GovSlack or a proxy."),
  })
  .refine(({ appToken, signingSecret }) => appToken !== undefined || signingSecret !== undefined, {
    error: "Slack needs appToken (Socket Mode) or signingSecret (HTTP events). Add one of them.",
  });
export type SlackSettings = z.infer<typeof SlackSettings>;
