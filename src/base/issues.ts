import type { z } from "zod";
import { SetupError } from "./errors.ts";
import { choicesOf, formsOf, formsUnder, isRecord, keysOf } from "./schema-walk.ts";
import { closest, suggest } from "./suggest.ts";
import { plural, showInvisible } from "./text.ts";

/** Something wrong in a file that a person wrote. `message` says what, and how to put it right. */
export interface Mistake {
  path: PropertyKey[];
  message: string;
}

type Issue = z.core.$ZodIssue;

const KINDS: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list, such as [a, b]",
  tuple: "a list, such as [a, b]",
  object: "indented `key: value` lines",
  record: "indented `name: value` lines",
};

/** Never quotes the value, which may be a secret. */
function wrongType(expected: string[], input: unknown): string {
  if (input === undefined) return "Missing. Add this key.";
  const hint = expected.includes("string") && typeof input === "object" ? " Put the value in quotes." : "";
  return `Expected ${expected.map((kind) => KINDS[kind] ?? kind).join(" or ")}.${hint}`;
}

function unknownKey(key: string, forms: z.core.$ZodType[], outer: z.core.$ZodType[]): string {
  const known = keysOf(forms);
  const parent = known.find((name) => keysOf(formsUnder(forms, name)).includes(key));
  if (parent) return `Unknown key here. It belongs under "${parent}".`;
  if (!closest(key, known) && keysOf(outer).includes(key)) return "Unknown key here. Indent it less.";
  return `Unknown key. ${suggest(key, known)}`;
}

/** Turns zod's issues into sentences. The issues must come from a parse with `reportInput`. */
export function explainIssues(issues: Issue[], schema: z.core.$ZodType, base: PropertyKey[] = []): Mistake[] {
  const formsAt = (path: PropertyKey[]) => path.reduce(formsUnder, formsOf(schema));
  return issues.flatMap((issue): Mistake[] => {
    const path = [...base, ...issue.path];
    const say = (message: string) => [{ path, message }];
    const choose = (written: unknown, choices: unknown[]) =>
      say(`${written === undefined ? "Missing." : "Not a choice."} ${suggest(String(written), choices.map(String))}`);
    // A schema's own wording is kept; only zod's stock sentences are replaced.
    const stock = /^(Invalid (input|option|discriminator)|Too (small|big))/.test(issue.message);
    switch (issue.code) {
      case "unrecognized_keys":
        return issue.keys.map((key) => ({
          path: [...path, key],
          message: unknownKey(key, formsAt(path), formsAt(path.slice(0, -1))),
        }));
      case "invalid_key":
        return explainIssues(issue.issues, schema, path);
      case "invalid_type": {
        const keys = issue.input === undefined ? [] : keysOf(formsAt(path)).slice(0, 3);
        const examples = keys.length > 0 ? ` Its keys include ${keys.join(", ")}.` : "";
        return say(stock ? wrongType([issue.expected], issue.input) + examples : issue.message);
      }
      case "invalid_value":
        return stock ? choose(issue.input, issue.values) : say(issue.message);
      case "too_small":
        if (stock && issue.minimum === 1 && issue.origin !== "number") return say("Empty. Give it a value.");
        return say(issue.message);
      case "invalid_union": {
        if (!stock) return say(issue.message);
        if (issue.discriminator && isRecord(issue.input)) {
          return choose(issue.input[issue.discriminator], choicesOf(formsAt(path)));
        }
        const misfit = (one: Issue) => one.path.length === 0 && ["invalid_type", "invalid_value"].includes(one.code);
        const [nearest] = issue.errors.filter((branch) => !branch.some(misfit)).sort((a, b) => a.length - b.length);
        if (nearest) return explainIssues(nearest, schema, path);
        const kinds = formsAt(path).flatMap((form) => {
          const choices = choicesOf([form]);
          return choices.length > 0 ? choices.map(String) : form._zod.def.type;
        });
        return say(wrongType(kinds, issue.input));
      }
      default:
        return say(issue.message);
    }
  });
}

const keyOf = (path: PropertyKey[]) =>
  path.map((key, at) => (typeof key === "number" ? `[${key}]` : `${at ? "." : ""}${String(key)}`)).join("");

/** One error for all of a file's mistakes, a line each: `file:line key: problem suggestion`. */
export function mistakesError(file: string, mistakes: (Mistake & { line?: number })[]): SetupError {
  const lines = mistakes
    .toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0))
    .map(({ line, path, message }) =>
      showInvisible(`${file}${line ? `:${line}` : ""}${path.length > 0 ? ` ${keyOf(path)}` : ""}: ${message}`),
    );
  const distinct = [...new Set(lines)];
  const error = new SetupError(distinct.join("\n"), `Correct ${plural(distinct.length, "mistake")} in ${file}.`);
  // Every line already names its own fix.
  error.message = error.problem;
  return error;
}
