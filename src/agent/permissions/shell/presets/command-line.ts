import { oneLine } from "../../../../base/text.ts";
import type { UrlPattern } from "../../inspect/urls.ts";
import { grammar, type Parsed } from "../options.ts";

/** What a check knows besides the arguments. */
interface Surroundings {
  urls: UrlPattern[];
  /** Whether one of these files is in the command's folder or above it. */
  findsFile(names: string[]): Promise<boolean>;
  /** Tells deny and ask rules of a plainer spelling of the arguments. */
  readsAs(args: string[]): void;
}

/** Why a command does more than look, as a clause. Undefined if it only looks. */
export type Objection = string | undefined;
export type Check = (args: string[], surroundings: Surroundings) => Objection | Promise<Objection>;

/** What one verb may be given. */
export interface Usage {
  /** An allow-list in the notation of `grammar`. */
  options?: string;
  /** What the values of some options must match. A key is the spellings of one option, separated by blanks. */
  values?: Record<string, Pick<RegExp, "test">>;
  /** What each operand must match. Without it, any text will do. */
  operands?: Pick<RegExp, "test">;
  /** For what the other fields cannot say. */
  check?(given: Given, surroundings: Surroundings): Objection | Promise<Objection>;
}

export interface Given extends Pick<Parsed, "has" | "values"> {
  operands: string[];
}

/** Its own fields hold for every verb, and only its own options may stand before the verb. */
interface CommandLine extends Usage {
  /** A key lists verbs, separated by commas; "" is the program without one. A text is short for `{ options }`. */
  verbs?: Record<string, Usage | string>;
  /** Go's flag parser reads `-o=json` as `-o json`. */
  goFlags?: boolean;
}

export const NONE = { test: () => false };
/** A number of rounds or seconds that is sure to end soon. */
export const FEW = /^([1-9]|[1-5]\d|60)$/;

export const quoted = (text: string): string => `"${oneLine(text, 60)}"`;

/** Objects unless one of `options` is given. */
export const needs =
  (options: string, otherwise: string) =>
  ({ has }: Given): Objection =>
    has(options) ? undefined : `without ${options.split(" ").at(-1)} it ${otherwise}`;

const asArguments = (args: string[]) => args.map((value) => ({ value }));

function mismatch({ values = {}, operands }: Usage, given: Given): Objection {
  for (const [options, pattern] of Object.entries(values)) {
    const value = given.values(options).find((value) => !pattern.test(value));
    if (value !== undefined) return `${options.split(" ").at(-1)} may not be ${quoted(value)}`;
  }
  const operand = given.operands.find((operand) => operands && !operands.test(operand));
  return operand === undefined ? undefined : `the argument ${quoted(operand)} is not on its list`;
}

/** Makes a program's check from its allow-lists. */
export function commandLine({ verbs = { "": {} }, goFlags, ...common }: CommandLine): Check {
  const usages = new Map<string, Usage>();
  for (const [names, usage] of Object.entries(verbs)) {
    for (const name of names.split(/,\s*/)) usages.set(name, typeof usage === "string" ? { options: usage } : usage);
  }
  const parseCommon = grammar(common.options ?? "");

  /**
   * Where the words are that may make up the verb. It stops at any other option than a common one: before the verb,
   * kubectl and its kin assume that such an option takes a value, so `kubectl -A get delete pod x` is a delete.
   */
  function verbPlaces(args: string[]): number[] {
    const places: number[] = [];
    for (let at = 0; at < args.length && places.length < 3; at++) {
      if (/^[a-z][a-z\d-]*$/.test(args[at] ?? "")) places.push(at);
      else if (!args[at]?.startsWith("-") || args[at] === "-") break;
      else if (!parseCommon(asArguments(args.slice(at, at + 1)))) {
        if (!parseCommon(asArguments(args.slice(at, at + 2)))) break;
        at++;
      }
    }
    return places;
  }

  return async (args, surroundings) => {
    const places = verbPlaces(args);
    const verb = () => places.map((at) => args[at]).join(" ");
    const written = verb() || args.join(" ");
    while (places.length > 0 && !usages.has(verb())) places.pop();
    const usage = usages.get(verb());
    if (!usage) return `${quoted(written)} is not on its list`;

    const parse = grammar(`${common.options ?? ""} ${usage.options ?? ""}`);
    const rest = args.filter((_, at) => !places.includes(at));
    // Even a value must not look like an unlisted option, in case some version of the program takes no value there.
    const unlisted = rest.find((arg) => arg === "--" || (/^--?[a-z]/i.test(arg) && !parse(asArguments([arg, "x"]))));
    const parsed = unlisted ? undefined : parse(asArguments(rest));
    if (!parsed) return unlisted ? `the option ${quoted(unlisted)} is not on its list` : "its options cannot be read";
    const given: Given = {
      has: parsed.has,
      values: (options) => parsed.values(options).map((value) => (goFlags ? value.replace(/^=/, "") : value)),
      operands: parsed.operands.map(({ value }) => value),
    };
    const options = parsed.given.flatMap(([option, value]) => (value ? [option, value.replace(/^=/, "")] : option));
    for (const tail of [[], options]) surroundings.readsAs([verb(), ...given.operands, ...tail].filter(Boolean));
    return (
      mismatch(common, given) ??
      mismatch(usage, given) ??
      (await common.check?.(given, surroundings)) ??
      usage.check?.(given, surroundings)
    );
  };
}
