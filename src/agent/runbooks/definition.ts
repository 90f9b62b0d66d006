import { z } from "zod";
import { patternProblem } from "../../base/pattern.ts";
import { plural } from "../../base/text.ts";
import { Deciders } from "../permissions/settings.ts";

const Work = z.object({
  /** Instructions for the agent. */
  do: z.string().optional(),
  agent: z.string().optional(),
  /** A fixed call, instead of `do`. */
  tool: z.string().optional(),
  with: z.record(z.string(), z.unknown()).optional(),
  /** The keys of `with` that the tool takes as a number or a boolean. */
  typed: z.array(z.string()).optional(),
  /** A rollback's command, which is a fixed call of `shell`. */
  run: z.string().optional(),
});

export const Step = Work.extend({
  name: z.string(),
  /** Milliseconds to wait, instead of any work. */
  wait: z.number().optional(),
  verify: z.object({ run: z.string().optional(), review: z.string().optional(), model: z.string().optional() }),
  attempts: z.number(),
  signOff: z.union([z.boolean(), Deciders]),
  rollback: Work.optional(),
});
export type Step = z.infer<typeof Step>;

export const RunbookInput = z.object({
  description: z.string().optional(),
  enum: z.array(z.string()).optional(),
  pattern: z.string().optional(),
  default: z.string().optional(),
});
export type RunbookInput = z.infer<typeof RunbookInput>;

/** A runbook as a run stores it, so that editing the file does not change a run that has begun. */
export const Runbook = z.object({
  name: z.string(),
  description: z.string(),
  inputs: z.record(z.string(), RunbookInput),
  steps: z.array(Step),
});
export type Runbook = z.infer<typeof Runbook>;

/** Linux starts no program with a variable of more than 128 KiB. */
const LONGEST_VALUE = 32_000;

export function inputProblem(input: RunbookInput, value: string): string | undefined {
  if (value.length > LONGEST_VALUE) return `must be at most ${plural(LONGEST_VALUE, "character")}`;
  if (input.enum && !input.enum.includes(value)) return `must be one of ${input.enum.join(", ")}`;
  const problem = input.pattern && patternProblem(input.pattern, value);
  if (problem) return problem;
  return value.includes("\0") ? "must not contain a NUL character" : undefined;
}

export const PLACEHOLDER = /\{\{\s*([\w-]+)\s*\}\}/g;

export const fill = (template: string, inputs: Record<string, string>): string =>
  template.replace(PLACEHOLDER, (whole, name: string) => (Object.hasOwn(inputs, name) ? String(inputs[name]) : whole));

export const variableOf = (input: string): string => `INPUT_${input.toUpperCase().replaceAll("-", "_")}`;

export const variablesIn = (command: string): string[] => command.match(/(?<=\$\{?)INPUT_\w+/g) ?? [];

/** Inputs reach commands as variables, so that no value is ever read as shell syntax. */
export const variablesOf = (inputs: Record<string, string>): Record<string, string> =>
  Object.fromEntries(Object.entries(inputs).map(([name, value]) => [variableOf(name), value]));

/** A runbook of one step, which is all that a goal, a rollback or a command's own call needs. */
export const oneStep = (name: string, description: string, step: Partial<Step>): Runbook => ({
  name,
  description,
  inputs: {},
  steps: [{ name, verify: {}, attempts: 1, signOff: false, ...step }],
});
