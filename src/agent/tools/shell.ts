import { z } from "zod";
import type { Workspace } from "../../workspace/workspace.ts";
import { GUARDED_GIT } from "../permissions/shell/repository.ts";
import { resultOf, toDisk } from "./process-result.ts";
import { defineTool, type Tool } from "./tool.ts";

/** Linux refuses a single argument of more than 128 KiB. */
const COMMAND_BYTES = 128_000;

const Input = z.object({
  command: z
    .string()
    .regex(/\S/, "The command is empty.")
    .refine((command) => !command.includes("\0"), "A command cannot hold a NUL character.")
    .refine((command) => Buffer.byteLength(command) <= COMMAND_BYTES, "Too long. Put it in a file and run that."),
});

async function effectOf(command: string, workspace: Workspace) {
  const { classify } = await import("../permissions/shell/classify.ts");
  return classify(command, workspace);
}

export interface ShellOptions {
  sandbox: string;
  /** Whether a sandboxed command has a network. */
  network: boolean;
  timeoutMs: number;
  maxBytes: number;
}

export const shellTool = ({ sandbox, network, timeoutMs, maxBytes }: ShellOptions): Tool =>
  defineTool({
    name: "shell",
    description:
      "Run a bash command in the workspace and get its output. Each call starts a new shell, with no input; " +
      "background jobs end with it. Plain read-only commands on workspace files (ls, cat, grep, jq, git log and " +
      "pipes of them, without variables or substitutions) run at once. Anything else may need a person's approval.",
    input: Input,
    settings: { sandbox, network: sandbox === "none" || network, timeoutMs },
    effect: ({ command }, { workspace }) => effectOf(command, workspace),
    preview: ({ command }) => ({ title: "Run a shell command", code: command, language: "sh" }),
    async run({ command }, context) {
      const { workspace, signal } = context;
      // Only a command that runs unasked is guarded: an approved `git push` needs the operator's own config.
      const { acts } = await effectOf(command, workspace);
      const env = acts.every(({ kind }) => kind === "read") ? GUARDED_GIT : {};
      const capture = toDisk(context, maxBytes);
      return resultOf(await workspace.run(command, { env, timeoutMs, maxBytes, signal, capture }), timeoutMs);
    },
  });
