import { messageOf, SetupError } from "../../base/errors.ts";
import type { InitDeps } from "../descriptor.ts";
import { DiscordSettings } from "./settings.ts";
import { checkDiscordToken, discordInviteLink, discordServers } from "./setup.ts";

const idsIn = (text: string): string[] => text.match(/[^\s,]+/g) ?? [];
const parse = (text: string) => DiscordSettings.shape.servers.safeParse(idsIn(text));
const problem = (text: string) => parse(text).error?.issues[0]?.message;

function serversFromFlag(text: string): string[] | undefined {
  const wrong = problem(text);
  if (wrong) throw new SetupError("--discord-servers holds no list of ids.", wrong);
  return parse(text).data;
}

/** Asks which of the bot's servers it is to serve. A person gets time to open the invite link first. */
async function askServers(dialog: InitDeps["dialog"], token: string, apiUrl?: string): Promise<string[] | undefined> {
  const look = () =>
    discordServers(token, apiUrl).catch((error) => {
      dialog.say(`Could not list the bot's servers. ${messageOf(error)}`);
      return [];
    });
  let servers = await look();
  if (servers.length === 0 && dialog.interactive) {
    await dialog.text("Press Enter when you have invited it", { fallback: "" });
    servers = await look();
  }
  if (servers.length === 0) return undefined;
  dialog.say(`The bot is in ${servers.map(({ id, name }) => `${JSON.stringify(name)} (${id})`).join(", ")}.`);
  const fallback = servers.map(({ id }) => id).join(", ");
  if (servers.length === 1) return [fallback];
  const question = "Which servers may use it? Their ids, with commas (empty: all of these)";
  return parse(await dialog.text(question, { fallback, problem })).data;
}

export async function askDiscord({ dialog, env, flag, askSecret }: InitDeps) {
  const apiUrl = flag("--discord-api-url");
  const listed = flag("--discord-servers");
  let servers = listed === undefined ? undefined : serversFromFlag(listed);
  if (!env.DISCORD_TOKEN) {
    dialog.say(
      "Create an application at https://discord.com/developers/applications.\nOn its Bot page, turn on Message Content Intent, turn off Public Bot and reset the token.",
    );
  }
  let application: string | undefined;
  let accepted = "";
  const token = await askSecret(
    "DISCORD_TOKEN",
    "The bot token",
    async (value) => {
      const finding = await checkDiscordToken(value, apiUrl);
      application = finding.applicationId;
      accepted = value;
      return finding;
    },
    (value) => DiscordSettings.safeParse({ token: value }).error?.issues[0]?.message,
  );
  if (application) {
    dialog.say("Invite the bot to your server, with exactly the permissions that it needs:");
    console.log(`\n${discordInviteLink(application)}\n`);
    servers ??= await askServers(dialog, accepted, apiUrl);
  }
  if (!servers)
    dialog.say("No server is listed, so the bot will serve those it is in at its first start, or the first it joins.");
  return { token, apiUrl, servers };
}
