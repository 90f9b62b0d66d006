import { z } from "zod";
import type { Event } from "../log/events.ts";
import { SUBMIT } from "../log/fold-turns.ts";
import type { Call, State } from "../log/state.ts";
import type { Delegation, Peer } from "../peers/peer.ts";
import type { Effect } from "../permissions/effect.ts";
import type { MemberSettings } from "../team.ts";
import { defineTool, Question, Todo, type Tool, type ToolContext } from "./tool.ts";

/** A tool whose result comes later, from a person, a member or an input. It only records what it now waits for. */
export interface WaitingTool<Input = unknown> extends Omit<Tool<Input>, "run"> {
  /** Only the leader of a thread's own conversation gets it: no member, runbook step or reviewer. */
  leaderOnly?: boolean;
  /** The tool that stands in for it with these arguments, if one does. */
  standIn?(input: Input): Tool<Input> | undefined;
  wait(input: Input, call: Call, state: State, context: ToolContext): Event;
}

const harmless = (subject = ""): Effect => ({ acts: [{ kind: "read", subject }] });

export const askUser: WaitingTool<Question> = {
  name: "ask_user",
  description: "Ask the person a question and wait. They can always type their own answer.",
  input: Question.omit({ form: true }),
  effect: () => harmless(),
  wait: ({ question, options = [], multi_select, form }, { id, run }) => ({
    type: "request.opened",
    request: {
      kind: "question",
      call: id,
      question,
      options,
      multiple: Boolean(multi_select) && options.length > 1,
      form,
      expiresAt: Date.now() + run.approvalSettings.approvalTimeout,
    },
  }),
};

/** A peer's question, as an inner call. Only a peer's may have a form. */
export const peerQuestion: WaitingTool<Question> = { ...askUser, input: Question };

export function delegate(
  members: Record<string, MemberSettings>,
  peers: Record<string, Peer>,
): WaitingTool<Delegation> {
  const all = { ...members, ...peers };
  const team = Object.entries(all).map(([name, { description }]) => `- ${name}: ${description}`);
  const input = z.object({ agent: z.enum(Object.keys(all)), task: z.string().min(1) });
  return {
    name: "delegate",
    description: `Hand a task to a team member, who sees only the task. You get their final result.\n${team.join("\n")}`,
    input,
    standIn: ({ agent }) => peers[agent] && { ...peers[agent], name: "delegate", input, peer: agent },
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
