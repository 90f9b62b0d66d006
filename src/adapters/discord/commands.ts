import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { oneLine } from "../../base/text.ts";
import type { NativeCommand, Suggestion } from "../../channels/command-options.ts";
import type { Api } from "./api.ts";
import { ApplicationCommandOptionType, ApplicationCommandType, Routes } from "./sdk.ts";

const MAX = { choices: 25, text: 100 };

const Described = z.object({ name: z.string(), description: z.string().default(""), type: z.number().default(1) });
const Option = Described.extend({ required: z.boolean().default(false), autocomplete: z.boolean().default(false) });
const Commands = z.array(Described.extend({ options: z.array(Option).default([]) }));

/** It appears under Apps in every message's menu. */
const ASK = { name: "Ask Threadhand", type: ApplicationCommandType.Message };

const slashCommandOf = ({ name, description, options = [] }: NativeCommand) => ({
  name,
  description: oneLine(description, MAX.text),
  options: options.map((option) => ({
    name: option.name,
    description: oneLine(option.description, MAX.text),
    type: ApplicationCommandOptionType.String,
    autocomplete: option.suggest !== undefined,
  })),
});

/** Discord allows 200 new commands a day, and a change makes clients reload, so what is already there is left alone. */
export async function registerCommands(api: Api, application: string, commands: NativeCommand[]): Promise<void> {
  const route = Routes.applicationCommands(application);
  const body = [...commands.map(slashCommandOf), ASK];
  // Reading them only saves a write, so a read that fails must not prevent it.
  const present = await api.read(Commands, "GET", route).catch(() => undefined);
  if (!present || !isDeepStrictEqual(new Set(present), new Set(Commands.parse(body))))
    await api.send("PUT", route, { body });
}

/** The suggestions that hold what was typed. One value that is too long would make Discord refuse them all. */
export const choicesOf = (suggestions: Suggestion[], typed: string): { name: string; value: string }[] =>
  suggestions
    .map((each) => (typeof each === "string" ? { value: each, label: each } : each))
    .filter(
      ({ value, label }) =>
        value && value.length <= MAX.text && label.toLowerCase().includes(typed.trim().toLowerCase()),
    )
    .slice(0, MAX.choices)
    .map(({ value, label }) => ({ name: oneLine(label, MAX.text), value }));
