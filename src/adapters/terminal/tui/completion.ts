import { CombinedAutocompleteProvider, type SlashCommand } from "@earendil-works/pi-tui";
import type { NativeCommand } from "../../../channels/command-options.ts";
import type { DirectAdapter } from "../../direct/adapter.ts";

/** The commands that only this view has. */
export const OWN_COMMANDS = [
  { name: "new", description: "Start a new thread" },
  { name: "threads", description: "Go to another thread" },
  { name: "exit", description: "Leave" },
];

function slashCommand({ name, description, options = [] }: NativeCommand, adapter: DirectAdapter): SlashCommand {
  return {
    name,
    description,
    async getArgumentCompletions(typed) {
      const query = { channel: adapter.channel, user: adapter.operator.id, direct: true, values: {}, typed };
      const suggestions = (await options[0]?.suggest?.(query)) ?? [];
      const items = suggestions.map((each) => (typeof each === "string" ? { value: each, label: each } : each));
      // Once a value is whole, Enter should send it.
      return items.some(({ value }) => value === typed) ? null : items.filter(({ value }) => value.startsWith(typed));
    },
  };
}

/** Completes commands, their first argument, and the paths in `folder`. */
export const completionFor = (adapter: DirectAdapter, folder: string) =>
  new CombinedAutocompleteProvider(
    [...adapter.commands.map((each) => slashCommand(each, adapter)), ...OWN_COMMANDS],
    folder,
  );
