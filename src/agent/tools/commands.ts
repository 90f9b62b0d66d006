import { resolve } from "node:path";
import { z } from "zod";
import { shellWord } from "../../base/argv.ts";
import { messageOf } from "../../base/errors.ts";
import { digest } from "../../base/ids.ts";
import { patternProblem, patternProblemAsync } from "../../base/pattern.ts";
import type { Redactor } from "../../base/redact.ts";
import { proxyEnvironment } from "../../workspace/local/process/environment.ts";
import { runProcess } from "../../workspace/local/process/run.ts";
import type { Capture } from "../../workspace/workspace.ts";
import { type CommandToolSettings, type InputSettings, namesIn, PLACEHOLDER } from "./command-settings.ts";
import { withDryRun } from "./dry-run.ts";
import { optional } from "./optional.ts";
import { bothEnds } from "./output.ts";
import { resultOf, toDisk } from "./process-result.ts";
import type { Tool, ToolContext } from "./tool.ts";

type Value = string | number | boolean;
type Values = Record<string, Value | undefined>;

const PATTERNED_CHARS = 4096;
const DRY_RUN_MS = 120_000;

function schemaOf({ type, enum: choices, pattern }: InputSettings, startsArgument: boolean): z.ZodType<Value> {
  if (choices) return z.literal(choices);
  if (type === "boolean") return z.boolean();
  if (type === "integer" || type === "number") {
    const number = type === "integer" ? z.number().int() : z.number();
    return startsArgument ? number.min(0) : number;
  }
  const admitsDash = !startsArgument || /^\^?(\((\?:)?)*\\?-/.test(pattern ?? "");
  const text = z
    .string()
    .refine((value) => !value.includes("\0"), "It may not hold a NUL character.")
    .refine((value) => admitsDash || !value.startsWith("-"), "It may not start with a dash: that would be an option.");
  if (pattern === undefined) return text;
  return text
    .max(PATTERNED_CHARS, { abort: true })
    .superRefine((value, context) => {
      const report = (problem?: string) => void (problem && context.addIssue(`All of it ${problem}.`));
      // `optional` tests the empty string, and cannot wait for the answer.
      return value ? patternProblemAsync(pattern, value).then(report) : report(patternProblem(pattern, value));
    })
    .meta({ pattern });
}

const fill = (template: string, values: Values) =>
  template.replace(PLACEHOLDER, (_, name: string) => String(values[name] ?? ""));

/** An argument that names an input which was left out is left out too. */
const argvOf = (templates: string[], values: Values) =>
  templates
    .filter((template) => namesIn(template).every((name) => values[name] !== undefined))
    .map((template) => fill(template, values));

/** Redacts the config's own text before `shellWord` can change a secret's spelling. The model's values stay visible. */
const redactTemplate = (template: string, redactor: Redactor) =>
  template
    .split(PLACEHOLDER)
    .map((part, index) => (index % 2 ? `{{${part}}}` : redactor.text(part)))
    .join("");

/** One of the team's own commands, as a typed tool. It runs on the bot's own machine, wherever the workspace is. */
export function commandTool(
  name: string,
  settings: CommandToolSettings,
  { configDir, maxBytes }: { configDir: string; maxBytes: number },
): Tool<Values> {
  const { run, dryRun, dryRunMustPass, readOnly, lock } = settings;
  // The inputs that can start an argument, and so pass for an option. An earlier placeholder may be empty.
  const leading = [...run, ...(dryRun ?? [])].flatMap((template) =>
    namesIn(/^(\{\{.*?\}\})*/.exec(template)?.[0] ?? ""),
  );
  const fields = Object.entries(settings.inputs).map(([key, input]) => {
    const schema = schemaOf(input, leading.includes(key));
    const described = input.description ? schema.describe(input.description) : schema;
    // A 0 that is out of range or not listed may still be meant, so it is refused rather than dropped.
    return [key, input.optional ? optional(described, [null, ""]) : described] as const;
  });

  async function execute(
    templates: string[],
    values: Values,
    context: ToolContext,
    timeoutMs: number,
    capture: Capture,
  ) {
    const [program = "", ...args] = argvOf(templates, values);
    // The command may write to THREADHAND_WORKSPACE, so the folder has to exist.
    const { workspace } = context;
    if (!workspace.place) await workspace.resolve(".");
    const argv = [program.includes("/") ? resolve(configDir, program) : program, ...args];
    const env = {
      ...proxyEnvironment(),
      ...settings.env,
      THREADHAND_CALL_ID: context.call,
      THREADHAND_CHANNEL: context.channel,
      THREADHAND_USER: context.requester.id,
      THREADHAND_APPROVERS: (context.approvers ?? []).map(({ id }) => id).join(","),
      THREADHAND_THREAD_URL: context.threadLink ?? "",
      // A path on another machine could name something else on this one.
      ...(!workspace.place && { THREADHAND_WORKSPACE: workspace.root }),
    };
    // It does not start in the workspace, where the model could plant the script or Makefile that the command names.
    const result = await runProcess(argv, configDir, {
      owner: context.call,
      env,
      timeoutMs,
      maxBytes,
      capture,
      signal: context.signal,
    });
    return resultOf(result, timeoutMs);
  }

  async function tryOut(templates: string[], values: Values, context: ToolContext) {
    const timeoutMs = Math.min(settings.timeout, DRY_RUN_MS);
    const result = await execute(templates, values, context, timeoutMs, bothEnds(context.redactor)).catch((error) => ({
      output: messageOf(error),
      failed: true,
    }));
    if (result.failed && dryRunMustPass)
      throw new Error(`Not run: its dry run failed, and must pass.\n${result.output}`);
    return result;
  }

  return {
    name,
    description: settings.description,
    input: z.strictObject(Object.fromEntries(fields)),
    mildest: readOnly ? "read" : "run",
    ofTeam: true,
    namesApprovers: true,
    approvals: settings.approvals,
    approvers: settings.approvers,
    selfApproval: settings.selfApproval,
    duringFreeze: settings.duringFreeze,
    settings: {
      run,
      env: settings.env,
      folder: configDir,
      timeout: settings.timeout,
      lock,
      ...(dryRunMustPass && { dryRun }),
    },
    checkUnasked:
      dryRun && dryRunMustPass ? async (values, context) => void (await tryOut(dryRun, values, context)) : undefined,
    lock: (values) => (lock === undefined ? undefined : fill(lock, values)),
    effect(values) {
      // An input that was left out keeps its place, so that a rule cannot mistake the next one for it.
      const all = Object.keys(settings.inputs).map((key) => values[key]);
      const words = all
        .slice(0, all.findLastIndex((value) => value !== undefined) + 1)
        .map((value) => `${value ?? ""}`);
      const noGrant = words.length === 0 && all.length > 0;
      return {
        acts: [
          {
            kind: readOnly ? "read" : "run",
            subject: words.map(shellWord).join(" "),
            aliases: [words.join(" ")],
            noGrant,
          },
        ],
      };
    },
    async preview(values, context) {
      const shown = run.map((template) => redactTemplate(template, context.redactor));
      const preview = { title: `Run ${name}`, code: argvOf(shown, values).map(shellWord).join(" "), language: "sh" };
      return dryRun ? withDryRun(preview, await tryOut(dryRun, values, context)) : preview;
    },
    // A card outlives a restart, and the config may have changed what the tool runs.
    fingerprint: async (values) => digest(JSON.stringify(argvOf(run, values))),
    run: (values, context) => execute(run, values, context, settings.timeout, toDisk(context, maxBytes)),
  };
}
