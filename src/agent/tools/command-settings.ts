import { z } from "zod";
import { Duration } from "../../base/units.ts";
import { Deciders } from "../permissions/settings.ts";

export const PLACEHOLDER = /\{\{\s*([A-Za-z_][\w-]*)\s*\}\}/g;

const isPattern = (source: string) => {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
};

const InputSettings = z
  .strictObject({
    description: z.string().optional(),
    type: z.enum(["string", "integer", "number", "boolean"]).optional(),
    enum: z
      .array(z.union([z.string(), z.number()]))
      .min(1)
      .optional(),
    pattern: z.string().refine(isPattern, "Not a regular expression. Write it like ^v[0-9.]+$.").optional(),
    optional: z.boolean().optional(),
  })
  .refine(({ pattern, type = "string" }) => pattern === undefined || type === "string", {
    error: "Only a string can have a pattern. Remove `type` or `pattern`.",
  });
export type InputSettings = z.infer<typeof InputSettings>;

const Argv = z.array(z.string()).min(1, "Name the program and its arguments, as in [./deploy.sh, api].");

export const namesIn = (template: string): string[] =>
  Array.from(template.matchAll(PLACEHOLDER), ([, name = ""]) => name);

/** One entry of `tools:`. */
export const CommandToolSettings = z
  .strictObject({
    description: z.string(),
    inputs: z.record(z.string().regex(/^[A-Za-z_][\w-]*$/), InputSettings).default({}),
    run: Argv,
    dryRun: Argv.optional(),
    dryRunMustPass: z.boolean().optional(),
    readOnly: z.boolean().optional(),
    duringFreeze: z.boolean().optional(),
    env: z.record(z.string(), z.string()).default({}),
    timeout: Duration.prefault("10m"),
    ...Deciders.shape,
    lock: z.string().optional(),
  })
  .refine(({ dryRun, dryRunMustPass }) => dryRun || !dryRunMustPass, {
    path: ["dryRunMustPass"],
    error: "There is no dry run to pass. Add `dryRun`, or remove this.",
  })
  .superRefine(({ inputs, run, dryRun = [], lock = "" }, context) => {
    for (const [key, templates] of Object.entries({ run, dryRun, lock: [lock] })) {
      const complain = (message: string) => context.addIssue({ code: "custom", path: [key], message });
      for (const name of templates.flatMap(namesIn)) {
        if (!Object.hasOwn(inputs, name)) complain(`{{${name}}} names no input. Add it under inputs, or correct it.`);
      }
      const isFree = (name: string) => !inputs[name]?.enum || inputs[name].optional;
      if (key !== "lock" && namesIn(templates[0] ?? "").some(isFree)) {
        complain("The model could choose any program. Name the program, or make its input a required enum.");
      }
    }
  });
export type CommandToolSettings = z.infer<typeof CommandToolSettings>;
