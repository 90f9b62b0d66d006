import type { Mistake } from "../../base/issues.ts";
import { suggest } from "../../base/suggest.ts";
import type { Deciders } from "../permissions/settings.ts";
import type { InputSettings } from "../tools/command-settings.ts";
import { inputProblem, PLACEHOLDER, type RunbookInput, type Step, variableOf, variablesIn } from "./definition.ts";

/** The names that the config defines, for a check of what a runbook refers to. */
export interface Known {
  agents: string[];
  /** The agents that work outside the bot. */
  peers?: string[];
  models: string[];
  hasTool(name: string): boolean;
  /** An approver's id as the platform's events spell it. */
  spell?(id: string): string;
  /** The mistakes in who is to sign a step off. */
  signerMistakes?(path: Path, signers: Deciders): Iterable<Mistake>;
  /** A tool's inputs. Undefined where only the running tool knows them. */
  inputsOf(tool: string): Record<string, InputSettings> | undefined;
}

type Inputs = Record<string, RunbookInput>;
type Work = NonNullable<Step["rollback"]>;
type Path = PropertyKey[];

/** These placeholders belong to Go templates, as in `docker inspect -f`. */
const KEYWORDS = ["end", "else"];
/** What YAML makes of `{{name}}` without quotes. */
const UNQUOTED = /\{"\{[^"]*\}":null\}/;

const placeholdersIn = (text: string): string[] => Array.from(text.matchAll(PLACEHOLDER), ([, name = ""]) => name);

const takesText = ({ type = "string", enum: choices }: InputSettings): boolean =>
  choices ? choices.some((choice) => typeof choice === "string") : type === "string";

export function typedKeys({ tool = "", with: args = {} }: Work, known: Known): string[] {
  const typed = Object.entries(known.inputsOf(tool) ?? {}).filter(([, input]) => !takesText(input));
  return typed.map(([key]) => key).filter((key) => Object.hasOwn(args, key));
}

function* inInputs(inputs: Inputs): Generator<Mistake> {
  const names = Object.keys(inputs);
  for (const [name, input] of Object.entries(inputs)) {
    const first = names.find((other) => variableOf(other) === variableOf(name));
    if (first !== name)
      yield { path: ["inputs", name], message: `This and ${first} would both be $${variableOf(name)}. Rename one.` };
    const problem = input.default !== undefined && inputProblem(input, input.default);
    if (problem) yield { path: ["inputs", name, "default"], message: `It ${problem}.` };
  }
}

function* inTemplate(path: Path, template: unknown, inputs: Inputs): Generator<Mistake> {
  const text = JSON.stringify(template ?? "");
  if (UNQUOTED.test(text)) yield { path, message: 'A value that starts with {{ needs quotes: "{{name}}".' };
  for (const name of placeholdersIn(text)) {
    if (!Object.hasOwn(inputs, name) && !KEYWORDS.includes(name))
      yield { path, message: `{{${name}}} names no input. Add it under inputs.` };
  }
}

/** `mayPaste`: a fixed call may paste in an input whose values the file restricts. */
function* inCommand(path: Path, command: string, inputs: Inputs, mayPaste = false): Generator<Mistake> {
  for (const [name, input] of Object.entries(inputs)) {
    if (!placeholdersIn(command).includes(name) || (mayPaste && (input.enum || input.pattern))) continue;
    const rule = mayPaste ? "An input with no `pattern` or `enum` is" : "Inputs are";
    yield { path, message: `${rule} never pasted into a command. Write "$${variableOf(name)}" instead.` };
  }
  // A misspelt variable is empty, which can make a check pass, or `rm` take a whole folder.
  const variables = Object.keys(inputs).map(variableOf);
  for (const variable of variablesIn(command)) {
    if (variables.includes(variable) || command.includes(`${variable}=`)) continue;
    const fix = variables.length ? suggest(variable, variables) : "Add it under inputs.";
    yield { path, message: `$${variable} names no input. ${fix}` };
  }
}

function* inArguments(path: Path, { tool = "", with: args = {} }: Work, known: Known): Generator<Mistake> {
  const taken = known.inputsOf(tool);
  if (!taken) return;
  const names = Object.keys(taken);
  for (const key of Object.keys(args).filter((each) => !names.includes(each))) {
    const fix = names.length ? suggest(key, names) : "It takes none.";
    yield { path: [...path, key], message: `${tool} has no such input. ${fix}` };
  }
  for (const [key, input] of Object.entries(taken)) {
    if (!Object.hasOwn(args, key)) {
      if (!input.optional) yield { path, message: `${tool} needs ${key}. Add it under \`with\`.` };
    } else if (takesText(input) && typeof args[key] !== "string" && !input.enum?.some((one) => one === args[key])) {
      yield { path: [...path, key], message: "Expected text. Put the value in quotes." };
    }
  }
}

function* inWork(path: Path, work: Work, inputs: Inputs, known: Known): Generator<Mistake> {
  const { agent, tool, run, with: args } = work;
  yield* inTemplate([...path, "do"], work.do, inputs);
  yield* inTemplate([...path, "with"], args, inputs);
  yield* inArguments([...path, "with"], work, known);
  yield* inCommand([...path, "run"], run ?? "", inputs);
  if (tool === "shell") yield* inCommand([...path, "with", "command"], String(args?.command), inputs, true);
  if (agent && !known.agents.includes(agent))
    yield { path: [...path, "agent"], message: `There is no agent "${agent}" under agents: in the config.` };
  if (agent && known.peers?.includes(agent)) {
    const fix = `Write the step as \`tool: delegate\` and \`with: { agent: ${agent}, task: ... }\`.`;
    yield { path: [...path, "agent"], message: `"${agent}" works outside the bot, so it only takes tasks. ${fix}` };
  }
  if (tool && !known.hasTool(tool))
    yield { path: [...path, "tool"], message: `There is no tool "${tool}". Add it under tools: in the config.` };
}

/** The mistakes that would otherwise show only in mid-run, or never. */
export function* mistakesIn(
  { inputs, steps }: { inputs: Inputs; steps: Partial<Step>[] },
  known: Known,
): Generator<Mistake> {
  yield* inInputs(inputs);
  for (const [index, step] of steps.entries()) {
    const path = ["steps", index];
    const { run = "", review, model } = step.verify ?? {};
    yield* inTemplate([...path, "name"], step.name, inputs);
    yield* inWork(path, step, inputs, known);
    yield* inWork([...path, "rollback"], step.rollback ?? {}, inputs, known);
    yield* inTemplate([...path, "verify", "review"], review, inputs);
    yield* inCommand([...path, "verify", "run"], run, inputs);
    if (typeof step.signOff === "object") yield* known.signerMistakes?.([...path, "signOff"], step.signOff) ?? [];
    if (model && !known.models.includes(model))
      yield {
        path: [...path, "verify", "model"],
        message: `There is no model "${model}" under models: in the config.`,
      };
  }
}
