import { oneStep, type Runbook } from "../../../agent/runbooks/definition.ts";
import type { RunbookFolder } from "../../../agent/runbooks/folder.ts";
import { SetupError } from "../../../base/errors.ts";
import { escapeMarkdown } from "../../../base/markdown.ts";
import { oneLine } from "../../../base/text.ts";
import type { Command } from "./command.ts";

const GOAL_ROUNDS = 10;

// Phones and chat clients turn straight quotes into curly ones.
const ASSIGNMENT = /^([\w-]+)=(?:["“”„]([^"“”]*)["“”]|['‘’]([^'‘’]*)['‘’]|([^\s"“”„'‘’]\S*)?)(?:\s+|$)/;

/** Reads `service=api note="two words"`. */
export function parseAssignments(text: string): Record<string, string> {
  const pairs: [string, string][] = [];
  for (let rest = text.trim(); rest; ) {
    const [whole, name, ...values] = ASSIGNMENT.exec(rest) ?? [];
    if (!whole || !name)
      throw new SetupError(`I cannot read ${oneLine(rest, 40)}.`, 'Write inputs like service=api note="two words".');
    if (pairs.some(([earlier]) => earlier === name)) throw new SetupError(`${name} is given twice.`, "Give it once.");
    pairs.push([name, values.find((value) => value !== undefined) ?? ""]);
    rest = rest.slice(whole.length);
  }
  return Object.fromEntries(pairs);
}

/** What was typed, with its last word completed to an input that has no value yet. */
function nextAssignments(inputs: Runbook["inputs"], typed: string): string[] {
  const done = typed.replace(/\S*$/, "");
  const given = parseAssignments(done);
  return Object.entries(inputs)
    .filter(([name]) => !Object.hasOwn(given, name))
    .flatMap(([name, input]) =>
      (input.enum ?? [""]).map((value) => `${done}${name}=${/\s/.test(value) ? `"${value}"` : value}`),
    );
}

/** The commands that start a run of a special kind. */
export const workCommands = (runbookFolder: RunbookFolder): Command[] => [
  {
    name: "plan",
    usage: "TASK",
    options: [{ name: "task", description: "What to plan" }],
    description: "Explore read-only, and act only once the plan is approved",
    run: async ({ args }) =>
      args ? { type: "message", text: args, files: [], plan: true } : "Say what to plan: `/plan move the logs to S3`.",
  },
  {
    name: "goal",
    usage: "TEXT",
    options: [{ name: "goal", description: "What must become true" }],
    description: "Work until a second model agrees that the goal is met",
    async run({ args }) {
      if (!args) return "Say what must become true: `/goal the tests pass`.";
      const step = {
        name: oneLine(args, 100),
        do: args,
        verify: { review: "The task is fully achieved." },
        attempts: GOAL_ROUNDS,
      };
      return { type: "runbook", runbooks: [oneStep("Goal", "", step)], inputs: {} };
    },
  },
  {
    name: "run",
    usage: "[runbook] [input=value]",
    options: [
      {
        name: "runbook",
        description: "The runbook to run",
        async suggest({ policy }) {
          const { runbooks } = await runbookFolder.menu(policy.disable);
          return runbooks.map(({ name, description }) => ({
            value: name,
            label: description ? `${name}: ${description}` : name,
          }));
        },
      },
      {
        name: "inputs",
        description: 'Such as service=api note="two words"',
        async suggest({ policy, values, typed }) {
          const { runbooks } = await runbookFolder.job(values.runbook ?? "", {}, policy.disable);
          return nextAssignments(runbooks[0]?.inputs ?? {}, typed);
        },
      },
    ],
    description: "Run a runbook; alone, it offers a menu",
    async run({ args, policy }) {
      const [, name, rest = ""] = /^(\S+)\s*(.*)$/s.exec(args.trim()) ?? [];
      try {
        return await (name
          ? runbookFolder.job(name, parseAssignments(rest), policy.disable)
          : runbookFolder.menu(policy.disable));
      } catch (error) {
        if (error instanceof SetupError) return escapeMarkdown(error.message);
        throw error;
      }
    },
  },
];
