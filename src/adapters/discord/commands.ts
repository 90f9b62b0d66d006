import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { oneLine } from "../../base/text.ts";
import type { Listener } from "../../channels/adapter.ts";
import type { Api } from "./api.ts";
import { ApplicationCommandOptionType, Routes } from "./sdk.ts";

const Described = z.object({ name: z.string(), description: z.string() });
const Option = Described.extend({ type: z.number(), required: z.boolean().default(false) });
const Commands = z.array(Described.extend({ options: z.array(Option).default([]) }));

const TEXT = {
  name: "text",
  description: "Details, if any",
  type: ApplicationCommandOptionType.String,
  required: false,
};

/** Discord allows 200 new commands a day, and a change makes clients reload, so what is already there is left alone. */
export async function registerCommands(api: Api, application: string, commands: Listener["commands"]): Promise<void> {
  const route = Routes.applicationCommands(application);
  const body = commands.map(({ name, description }) => ({
    name,
    description: oneLine(description, 100),
    options: [TEXT],
  }));
  // Reading them only saves a write, so a read that fails must not prevent it.
  const present = await api.read(Commands, "GET", route).catch(() => undefined);
  if (!present || !isDeepStrictEqual(new Set(present), new Set(body))) await api.send("PUT", route, { body });
}
