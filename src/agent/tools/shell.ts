import { mkdir } from "node:fs/promises";
import { z } from "zod";
import { resultOf } from "./process/result.ts";
import { bashArgv, runProcess } from "./process/run.ts";
import type { Sandbox } from "./process/sandbox.ts";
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

export const shellTool = ({
  sandbox,
  timeoutMs,
  maxBytes,
}: {
  sandbox: Sandbox;
  timeoutMs: number;
  maxBytes: number;
}): Tool =>
  defineTool({
    name: "shell",
    description:
      "Run a bash command in the workspace and get its output. Each call starts a new shell, with no input; " +
      "background jobs end with it. Plain read-only commands on workspace files (ls, cat, grep, jq, git log and " +
      "pipes of them, without variables or substitutions) run at once. Anything else may need a person's approval.",
    input: Input,
    preview: ({ command }) => ({ title: "Run a shell command", code: command, language: "sh" }),
    async run({ command }, { workspace, signal }) {
      await mkdir(workspace.root, { recursive: true });
      const ran = await runProcess({
        argv: bashArgv(command),
        cwd: workspace.root,
        timeoutMs,
        maxBytes,
        signal,
        sandbox,
      });
      return resultOf(ran, timeoutMs);
    },
  });
