import { readdir, readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { z } from "zod";
import { decodeText } from "../../base/decode.ts";
import { messageOf, SetupError } from "../../base/errors.ts";
import { formatDuration } from "../../base/units.ts";
import { parseYaml } from "../../base/yaml.ts";
import { Deciders } from "../permissions/settings.ts";
import type { Runbook } from "./definition.ts";
import { type Known, mistakesIn, typedKeys } from "./references.ts";
import { StepWait } from "./wait-tool.ts";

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
    name: Text.optional(),
    ...work,
    wait: StepWait.optional(),
    verify: Verify.optional(),
    attempts: z.number().int().min(1).max(20).optional(),
    signOff: z
      .union([z.boolean(), Deciders], "Write `true`, or who signs, as in { approvers: [slack:S0123], approvals: 2 }.")
      .default(false),
    rollback: Rollback.optional(),
  })
  .refine((step) => step.name ?? step.wait, { path: ["name"], error: "Give the step a name." })
  .refine((step) => step.wait || !step.do !== !step.tool, "Give either `do` (instructions) or `tool` (a fixed call).")
  .refine((step) => !(step.wait && (step.do ?? step.tool ?? step.agent ?? step.with)), "A `wait` is a step of its own.")
  .refine((step) => !(step.do && step.with), "`with` belongs to `tool`.")
  .refine((step) => !(step.tool && step.agent), "`agent` belongs to `do`.");

const fileSchema = (known: Known) =>
  z
    .strictObject({
      description: z.string().default(""),
      inputs: z
        .record(z.string().regex(/^[a-z][\w-]*$/i, "Use letters, digits, _ and -."), Input.prefault({}))
        .default({}),
      steps: z.array(Step).min(1).max(50),
    })
    .superRefine((file, context) => {
      for (const mistake of mistakesIn(file, known)) context.addIssue({ code: "custom", ...mistake });
    });

export const runbookName = (file: string): string => basename(file).replace(EXTENSION, "");

/** Throws a SetupError that lists each mistake with its line. */
export async function readRunbook(file: string, known: Known): Promise<Runbook> {
  const bytes = await readFile(file).catch((error) => {
    throw new SetupError(`${file} cannot be read (${messageOf(error)}).`, "Make it a file that the bot may read.");
  });
  return parseRunbook(file, decodeText(bytes), known);
}

/** The same for the text of a file that need not exist. */
export function parseRunbook(file: string, text: string, known: Known): Runbook {
  const { steps, ...rest } = parseYaml(file, text, fileSchema(known));
  return {
    name: runbookName(file),
    ...rest,
    steps: steps.map((step) => ({
      ...step,
      name: step.name ?? `Wait ${formatDuration(step.wait ?? 0).replace(".0s", "s")}`,
      verify: step.verify ?? {},
      signOff:
        typeof step.signOff === "object"
          ? { ...step.signOff, approvers: step.signOff.approvers?.map((id) => known.spell?.(id) ?? id) }
          : step.signOff,
      typed: typedKeys(step, known),
      rollback: step.rollback && { ...step.rollback, typed: typedKeys(step.rollback, known) },
      // A fixed call has an effect each time, so it is repeated only where the file says so.
      attempts: step.attempts ?? (step.do ? 3 : 1),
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
