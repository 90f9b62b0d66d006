import { z } from "zod";
import type { Event } from "../log/events.ts";
import { SUBMIT } from "../log/fold-turns.ts";
import type { Call, State } from "../log/state.ts";
import type { Effect } from "../permissions/effect.ts";
import type { MemberSettings } from "../team.ts";
import { defineTool, Todo, type Tool, type ToolContext } from "./tool.ts";

/** A tool whose result comes later, from a person, a member or an input. It only records what it now waits for. */
export interface WaitingTool<Input = unknown> extends Omit<Tool<Input>, "run"> {
  /** Only the leader of a thread's own conversation gets it: no member, runbook step or reviewer. */
  leaderOnly?: boolean;
  wait(input: Input, call: Call, state: State, context: ToolContext): Event;
}

const harmless = (subject = ""): Effect => ({ acts: [{ kind: "read", subject }] });

const Question = z.object({
  question: z.string().min(1),
  options: z.array(z.string().min(1)).max(100).optional(),
  multi_select: z.boolean().optional(),
});

export const askUser: WaitingTool<z.infer<typeof Question>> = {
  name: "ask_user",
  description: "Ask the person a question and wait. They can always type their own answer.",
  input: Question,
  effect: () => harmless(),
  wait: ({ question, options = [], multi_select }, { id, run }) => ({
    type: "request.opened",
    request: {
      kind: "question",
      call: id,
      question,
      options,
      multiple: Boolean(multi_select) && options.length > 1,
      expiresAt: Date.now() + run.approvalSettings.approvalTimeout,
    },
  }),
};

export function delegate(members: Record<string, MemberSettings>): WaitingTool<{ agent: string; task: string }> {
  const team = Object.entries(members).map(([name, { description }]) => `- ${name}: ${description}`);
  return {
    name: "delegate",
    description: `Hand a task to a team member, who sees only the task. You get their final result.\n${team.join("\n")}`,
    input: z.object({ agent: z.enum(Object.keys(members)), task: z.string().min(1) }),
    effect: ({ agent }) => harmless(agent),
    wait: ({ agent, task }, { id }) => ({
      type: "frame.opened",
      frame: `${id}-f`,
      role: { member: agent },
      prompt: task,
      caller: id,
    }),
  };
}

export const todo = defineTool({
  name: "todo",
  description: "Show a live task list for work of several steps. Send the whole list each time.",
  input: z.object({ items: z.array(Todo).max(30) }),
  effect: () => harmless(),
  run: async ({ items }) => ({ output: "Shown.", todos: items }),
});

export const submit = (parameters: Record<string, unknown>): Tool =>
  defineTool({
    name: SUBMIT,
    description: "Hand in your final result. This ends your work.",
    input: z.fromJSONSchema(parameters),
    parameters,
    effect: () => harmless(),
    run: async () => "Received.",
  });
