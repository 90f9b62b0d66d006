import { readdir, readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { z } from "zod";
import { decodeText } from "../../base/decode.ts";
import { parseYaml } from "../../base/yaml.ts";
import { PLACEHOLDER, type Runbook } from "./definition.ts";

const EXTENSION = /\.ya?ml$/i;
const Text = z.string().trim().min(1);

const Pattern = z.string().refine((source) => {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}, "Not a valid regular expression.");

const Input = z.strictObject({
  description: z.string().optional(),
  enum: z.array(Text).min(1).max(100).optional(),
  pattern: Pattern.optional(),
  default: z.string().optional(),
});

const work = {
  do: Text.optional(),
  agent: Text.optional(),
  tool: Text.optional(),
  with: z.record(z.string(), z.unknown()).optional(),
};

const Rollback = z.preprocess(
  (written) => (typeof written === "string" ? { do: written } : written),
  z
    .strictObject({ ...work, run: Text.optional() })
    .refine(
      (undo) => [undo.do, undo.tool, undo.run].filter(Boolean).length === 1,
      "Give one of `do`, `tool` and `run`.",
    ),
);

const Verify = z
  .strictObject({ run: Text.optional(), review: Text.optional(), model: Text.optional() })
  .refine(
    ({ run, review }) => !run !== !review,
    "Give either `run` (a command) or `review` (criteria for a second model).",
  );

const Step = z
  .strictObject({
    name: Text,
    ...work,
    verify: Verify.optional(),
    attempts: z.number().int().min(1).max(20).optional(),
    signOff: z.boolean().default(false),
    rollback: Rollback.optional(),
  })
  .refine((step) => !step.do !== !step.tool, "Give either `do` (instructions) or `tool` (a fixed call).")
  .refine((step) => !(step.do && step.with), "`with` belongs to `tool`.")
  .refine((step) => !(step.tool && step.agent), "`agent` belongs to `do`.");

/** The names that the config defines, for a check of what a runbook refers to. */
export interface Known {
  agents: string[];
  models: string[];
  hasTool(name: string): boolean;
}

const fileSchema = (known: Known) =>
  z
    .strictObject({
      description: z.string().default(""),
      inputs: z
        .record(z.string().regex(/^[a-z][\w-]*$/i, "Use letters, digits, _ and -."), Input.prefault({}))
        .default({}),
      steps: z.array(Step).min(1).max(50),
    })
    .superRefine(({ inputs, steps }, context) => {
      for (const [index, step] of steps.entries()) {
        const report = (key: string, message: string) =>
          context.addIssue({ code: "custom", path: ["steps", index, key], message });
        for (const [key, value] of Object.entries({
          do: step.do,
          with: step.with,
          verify: step.verify?.review,
          rollback: step.rollback,
        })) {
          for (const [whole, name = ""] of JSON.stringify(value ?? "").matchAll(PLACEHOLDER)) {
            if (!Object.hasOwn(inputs, name)) report(key, `${whole} names no input. Add it under inputs.`);
          }
        }
        for (const [key, command] of Object.entries({ verify: step.verify?.run, rollback: step.rollback?.run })) {
          const pasted = [...(command ?? "").matchAll(PLACEHOLDER)].find(([, name = ""]) =>
            Object.hasOwn(inputs, name),
          );
          if (pasted)
            report(key, `Inputs are never pasted into a command. Write "$INPUT_${pasted[1]?.toUpperCase()}" instead.`);
        }
        for (const { agent, tool } of [step, step.rollback ?? {}]) {
          if (agent && !known.agents.includes(agent))
            report("agent", `There is no agent "${agent}" under agents: in the config.`);
          if (tool && !known.hasTool(tool))
            report("tool", `There is no tool "${tool}". Add it under tools: in the config.`);
        }
        const model = step.verify?.model;
        if (model && !known.models.includes(model))
          report("verify", `There is no model "${model}" under models: in the config.`);
      }
    });

export const runbookName = (file: string): string => basename(file).replace(EXTENSION, "");

/** Throws a SetupError that lists each mistake with its line. */
export async function readRunbook(file: string, known: Known): Promise<Runbook> {
  const { steps, ...rest } = parseYaml(file, decodeText(await readFile(file)), fileSchema(known));
  return {
    name: runbookName(file),
    ...rest,
    // A fixed call has an effect each time, so it is repeated only where the file says so.
    steps: steps.map((step) => ({
      ...step,
      verify: step.verify ?? {},
      attempts: step.attempts ?? (step.tool ? 1 : 3),
    })),
  };
}

export async function runbookFiles(folder: string | undefined): Promise<string[]> {
  if (!folder) return [];
  const names = await readdir(folder).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOENT") return [];
    throw error;
  });
  return names
    .filter((name) => EXTENSION.test(name) && !name.startsWith("."))
    .sort()
    .map((name) => join(folder, name));
}
