import { DiscordSettings } from "../../adapters/discord/settings.ts";
import { messageOf, SetupError } from "../../base/errors.ts";
import type { Dialog } from "./dialog.ts";

const idsIn = (text: string): string[] => text.match(/[^\s,]+/g) ?? [];
const parse = (text: string) => DiscordSettings.shape.servers.safeParse(idsIn(text));
const problem = (text: string) => parse(text).error?.issues[0]?.message;

export function serversFromFlag(text: string): string[] | undefined {
  const wrong = problem(text);
  if (wrong) throw new SetupError("--discord-servers holds no list of ids.", wrong);
  return parse(text).data;
}

/** Asks which of the bot's servers it is to serve. A person gets time to open the invite link first. */
export async function askServers(dialog: Dialog, token: string, apiUrl?: string): Promise<string[] | undefined> {
  const { discordServers } = await import("../../adapters/discord/setup.ts");
  const look = () =>
    discordServers(token, apiUrl).catch((error) => {
      dialog.say(`Could not list the bot's servers. ${messageOf(error)}`);
      return [];
    });
  let servers = await look();
  if (servers.length === 0 && dialog.interactive) {
    await dialog.text("Press Enter when you have invited it", { fallback: "", otherwise: "" });
    servers = await look();
  }
  if (servers.length === 0) return undefined;
  dialog.say(`The bot is in ${servers.map(({ id, name }) => `${JSON.stringify(name)} (${id})`).join(", ")}.`);
  const fallback = servers.map(({ id }) => id).join(", ");
  if (servers.length === 1) return [fallback];
  const question = "Which servers may use it? Their ids, with commas (empty: all of these)";
  return parse(await dialog.text(question, { fallback, otherwise: "", problem })).data;
}
