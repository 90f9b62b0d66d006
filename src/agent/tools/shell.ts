import { z } from "zod";
import { createRedactor, type Redactor } from "../../base/redact.ts";
import type { Workspace } from "../../workspace/local/local-workspace.ts";
import { bashArgv, runProcess } from "../../workspace/local/process/run.ts";
import type { Sandbox } from "../../workspace/local/process/sandbox.ts";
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

interface Options {
  sandbox: Sandbox;
  timeoutMs: number;
  maxBytes: number;
  redactor?: Redactor;
}

export const shellTool = ({ sandbox, timeoutMs, maxBytes, redactor = createRedactor([]) }: Options): Tool =>
  defineTool({
    name: "shell",
    description:
      "Run a bash command in the workspace and get its output. Each call starts a new shell, with no input; " +
      "background jobs end with it. Plain read-only commands on workspace files (ls, cat, grep, jq, git log and " +
      "pipes of them, without variables or substitutions) run at once. Anything else may need a person's approval.",
    input: Input,
    settings: { sandbox: sandbox.kind, network: sandbox.network, timeoutMs },
    effect: ({ command }, { workspace }) => effectOf(command, workspace),
    preview: ({ command }) => ({ title: "Run a shell command", code: command, language: "sh" }),
    async run({ command }, context) {
      const { workspace, signal } = context;
      const cwd = (await workspace.resolve(".")).absolute;
      // Only a command that runs unasked is guarded: an approved `git push` needs the operator's own config.
      const { acts } = await effectOf(command, workspace);
      const env = acts.every(({ kind }) => kind === "read") ? GUARDED_GIT : {};
      const ran = await runProcess({
        argv: bashArgv(command),
        cwd,
        env,
        timeoutMs,
        maxBytes,
        signal,
        sandbox,
        capture: toDisk({ ...context, maxBytes, redactor }),
      });
      return resultOf(ran, timeoutMs);
    },
  });
