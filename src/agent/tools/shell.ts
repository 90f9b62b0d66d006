import { z } from "zod";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Act } from "../permissions/effect.ts";
import { GUARDED_PRESETS } from "../permissions/inspect/environment.ts";
import { GUARDED_GIT } from "../permissions/shell/repository.ts";
import { authorOf } from "./commit-author.ts";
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

async function effectOf(command: string, workspace: Workspace, inspect: string[]) {
  const { classify } = await import("../permissions/shell/classify.ts");
  return classify(command, workspace, inspect);
}

const NO_NETWORK =
  "This ran in a sandbox with no network, where every connection fails, also to localhost. " +
  "Such a failure says nothing about the service, so do not report it as down. An operator can set `network: true`.";
/** A command can lose its connection and still exit with 0, as in `curl -s URL | jq .` or `nc -z db 5432 || echo down`. */
const USES_NETWORK =
  /\b(curl|wget|ping|nc|ncat|ssh|dig|nslookup|telnet|psql|mysql|redis-cli|kubectl|helm|aws|gh)\b|:\/\/|\/dev\/(tcp|udp)\//;
const CONNECTION_FAILED =
  /resolve host|name resolution|unreachable|connection refused|could(n't| not) connect|(failed|unable) to connect|dial tcp|was refused|ECONNREFUSED|ENOTFOUND|EAI_AGAIN/i;
const NO_ACCESS =
  "In the sandbox, only a command that is read-only as a whole gets the credentials and the network of `inspect`.";
const OWN_VIEW = "This ran in the sandbox, so it shows the sandbox's own mounts and network, not all of the machine's.";

/** Tells the model what the sandbox kept from a preset's program, since the output alone would mislead. */
function sandboxNote(acts: Act[], onlyReads: boolean, failed = false): string | undefined {
  if (!onlyReads) return failed && acts.some(({ preset, objection }) => preset ?? objection) ? NO_ACCESS : undefined;
  const isNarrowed = ({ preset, subject }: Act) => preset && /^(df|mount|findmnt|ss|ip|netstat|lsof)\b/.test(subject);
  return acts.some(isNarrowed) ? OWN_VIEW : undefined;
}

/** Only a command that is read-only as a whole is guarded: an approved `git push` needs the operator's own config. */
export function guardsOf(acts: Act[]) {
  const onlyReads = acts.every(({ kind }) => kind === "read");
  const presets = onlyReads ? [...new Set(acts.flatMap(({ preset }) => preset ?? []))] : [];
  return { onlyReads, presets, env: { ...(onlyReads && GUARDED_GIT), ...(presets.length > 0 && GUARDED_PRESETS) } };
}

export interface ShellOptions {
  sandbox: string;
  /** Whether a sandboxed command has a network. */
  network: boolean;
  /** Commands have no network, in the sandbox or in a remote one. */
  offline?: boolean;
  timeoutMs: number;
  maxBytes: number;
}

export const shellTool = (
  { sandbox, network, offline, timeoutMs, maxBytes }: ShellOptions,
  inspect: string[] = [],
): Tool =>
  defineTool({
    name: "shell",
    description:
      "Run a bash command in the workspace and get its output. Each call starts a new shell, with no input; " +
      "background jobs end with it. Plain read-only commands on workspace files (ls, cat, grep, jq, git log and " +
      "pipes of them, without variables or substitutions) run at once. Anything else may need a person's approval.",
    input: Input,
    settings: { sandbox, network: sandbox === "none" || network, timeoutMs },
    effect: ({ command }, { workspace }) => effectOf(command, workspace, inspect),
    preview: ({ command }) => ({ title: "Run a shell command", code: command, language: "sh" }),
    async run({ command }, context) {
      const { workspace, signal } = context;
      const { acts } = await effectOf(command, workspace, inspect);
      const { onlyReads, presets, env: guards } = guardsOf(acts);
      const env = { ...(workspace.isolated && authorOf(context.requester)), ...guards };
      const capture = toDisk(context, maxBytes);
      const options = { owner: context.call, env, presets, timeoutMs, maxBytes, signal, capture };
      const result = resultOf(await workspace.run(command, options), timeoutMs);
      const isCutOff = offline && !onlyReads && (USES_NETWORK.test(command) || CONNECTION_FAILED.test(result.output));
      const note = [isCutOff && NO_NETWORK, sandbox !== "none" && sandboxNote(acts, onlyReads, result.failed)]
        .filter(Boolean)
        .join(" ");
      return note ? { ...result, note: `[${note}]` } : result;
    },
  });
