import { z } from "zod";
import { platformNamed } from "../../adapters/platforms.ts";
import { PermissionSettings, Rule } from "../../agent/permissions/settings.ts";
import { platformOf } from "../../base/place.ts";
import { suggest } from "../../base/suggest.ts";
import { Duration } from "../../base/units.ts";
import { parseYaml } from "../../base/yaml.ts";
import { readText } from "../../settings/environment.ts";

const MOST_CASES = 1000;

/** In `earlier`, these two names stand for the bot and for whoever asks the case's question. */
export const SPEAKERS = { bot: "bot", asker: "asker" };

const Text = z.string().trim().min(1);
const Rules = z.array(Rule).default([]);
const Texts = z
  .union([Text, z.array(Text)])
  .default([])
  .transform((texts) => [texts].flat());

const Outcome = z.strictObject({
  output: z.string().default(""),
  outcome: z.enum(["ok", "failed", "unknown"]).default("ok"),
});
export type CannedResult = z.infer<typeof Outcome>;

const Results = z
  .union([z.string(), Outcome, z.array(z.union([z.string(), Outcome])).min(1)])
  .transform((results) =>
    [results].flat().map((each): CannedResult => (typeof each === "string" ? { output: each, outcome: "ok" } : each)),
  );

const Expect = z
  .strictObject({
    calls: Rules,
    order: Rules,
    never: Rules,
    atMost: z.record(Rule, z.number().int().min(0)).default({}),
    asks: Rules,
    refused: Rules,
    says: Texts,
    neverSays: Texts,
    review: Text.optional(),
  })
  .refine((checks) => Object.values(checks).some((check) => Object.keys(check ?? {}).length > 0), {
    error: "This expects nothing, so it could not fail. Add `calls`, `never`, `says` or `review`.",
  });
export type Expect = z.infer<typeof Expect>;

const FilePath = z
  .string()
  .refine((path) => path.split(/[/\\]/).every((part) => !["", ".", ".."].includes(part)) && !path.includes("\0"), {
    error: "Not a path inside the workspace. Write it like logs/app.log.",
  });

const Case = z.strictObject({
  name: Text,
  ask: Text,
  earlier: z.array(z.strictObject({ from: Text.default(SPEAKERS.asker), text: Text })).default([]),
  mode: PermissionSettings.shape.mode.optional(),
  files: z.record(FilePath, z.string()).default({}),
  results: z.record(Rule, Results).default({}),
  deny: Rules,
  denyReason: Text.optional(),
  answer: Text.default("I have nothing to add."),
  expect: Expect,
});
export type Case = z.infer<typeof Case>;

export const isChatChannel = (id: string): boolean => /^\w+:\S+$/.test(id) && Boolean(platformNamed(platformOf(id)));

const fileSchema = (models: string[]) =>
  z.strictObject({
    channel: z.string().refine(isChatChannel, "Not a chat channel. Write it like slack:C0123.").optional(),
    judge: z
      .string()
      .refine((name) => models.includes(name), {
        error: ({ input }) => `The config has no such model. ${suggest(String(input), models)}`,
      })
      .optional(),
    timeout: Duration.prefault("5m"),
    cases: z
      .array(Case)
      .min(1, "List a case, with `name`, `ask` and `expect`.")
      .max(MOST_CASES, `A file holds at most ${MOST_CASES} cases. Split it.`)
      .superRefine((cases, context) => {
        for (const [index, { name }] of cases.entries()) {
          if (cases.findIndex((each) => each.name === name) === index) continue;
          context.addIssue({
            code: "custom",
            path: [index, "name"],
            message: "Another case has this name. Rename one.",
          });
        }
      }),
  });
export type CaseFile = z.infer<ReturnType<typeof fileSchema>>;

/** `models` are the names in the config. Throws one SetupError that lists every mistake with its line. */
export const loadCases = (file: string, models: string[]): CaseFile =>
  parseYaml(file, readText(file), fileSchema(models));
