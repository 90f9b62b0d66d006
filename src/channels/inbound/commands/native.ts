import type { CommandOption, NativeCommand } from "../../command-options.ts";
import type { Policy } from "../../policy.ts";
import type { Access } from "../access.ts";
import type { Command } from "./command.ts";

/** A command as the adapters offer it. Suggestions name runbooks and notes, so only one who may ask gets them. */
export function nativeCommand(
  { name, description, usage, options }: Command,
  accessTo: (channel: string) => Access,
): NativeCommand {
  const all: CommandOption<{ policy: Policy }>[] = options ?? (usage ? [{ name: "text", description: usage }] : []);
  return {
    name,
    description,
    options: all.map(({ suggest, ...option }) => ({
      ...option,
      suggest:
        suggest &&
        ((query) =>
          accessTo(query.channel)
            .asker(query.user, query.direct)
            .then(() => suggest({ ...query, policy: accessTo(query.channel).policy }))
            .catch(() => [])),
    })),
  };
}
