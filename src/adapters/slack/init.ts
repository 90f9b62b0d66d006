import type { InitDeps } from "../descriptor.ts";
import { TOKENS, type TokenKind, tokenProblem } from "./settings.ts";
import { checkSlackToken, slackAppLink } from "./setup.ts";

export async function askSlack({ dialog, env, flag, askSecret, saveSecret }: InitDeps) {
  const apiUrl = flag("--slack-api-url");
  if (!env.SLACK_BOT_TOKEN) {
    dialog.say("Create the Slack app from Threadhand's manifest, then install it to your workspace:");
    // Printed outside the dialog, whose border would be copied along with the link.
    console.log(`\n${slackAppLink()}\n`);
  }
  const askToken = (kind: TokenKind, variable: string) =>
    askSecret(
      variable,
      `The ${TOKENS[kind].name} (${TOKENS[kind].where})`,
      (value) => checkSlackToken(kind, value, apiUrl),
      (value) => tokenProblem(kind, value),
    );
  const botToken = await askToken("bot", "SLACK_BOT_TOKEN");
  if (env.SLACK_SIGNING_SECRET && !env.SLACK_APP_TOKEN) {
    return { botToken, signingSecret: saveSecret("SLACK_SIGNING_SECRET", env.SLACK_SIGNING_SECRET), apiUrl };
  }
  if (!env.SLACK_APP_TOKEN) dialog.say("Now generate an app-level token with the scope connections:write.");
  return { botToken, appToken: await askToken("app", "SLACK_APP_TOKEN"), apiUrl };
}
