import { fill, type Step, variablesIn, variablesOf } from "./definition.ts";
import { waitTool } from "./wait-tool.ts";

type Inputs = Record<string, string>;

function fillAll(value: unknown, inputs: Inputs): unknown {
  if (typeof value === "string") return fill(value, inputs);
  if (Array.isArray(value)) return value.map((item) => fillAll(item, inputs));
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, fillAll(item, inputs)]));
}

const SCALAR = /^(true|false|-?(0|[1-9]\d{0,14})(\.\d+)?)$/;

/** Text that is no number or boolean stays text, and the tool refuses it. */
const scalarOf = (value: unknown): unknown =>
  typeof value === "string" && SCALAR.test(value) ? JSON.parse(value) : value;

/** The variables are set within the command, so that its card shows their values. */
const exportsOf = (inputs: Inputs): string =>
  Object.entries(variablesOf(inputs))
    .map(([name, value]) => `export ${name}='${value.replaceAll("'", "'\\''")}'\n`)
    .join("");

/** The call that a step makes without a model, if it is such a step. */
export function fixedCallOf(step: Step, inputs: Inputs): { name: string; args: unknown } | undefined {
  const { tool, run, with: written = {}, typed = [] } = step;
  if (step.wait) return { name: waitTool.name, args: { ms: step.wait } };
  // A rollback command changes things, so unlike a check it goes through `shell` and its permissions.
  if (run) return { name: "shell", args: { command: exportsOf(inputs) + run } };
  if (!tool) return undefined;
  const args = Object.fromEntries(Object.entries(written).map(([key, value]) => [key, fillAll(value, inputs)]));
  for (const key of typed) args[key] = scalarOf(args[key]);
  if (tool === "shell" && variablesIn(String(written.command)).length) args.command = exportsOf(inputs) + args.command;
  return { name: tool, args };
}
