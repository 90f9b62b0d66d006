import { z } from "zod";
import { Form } from "../../base/form.ts";
import type { Redactor } from "../../base/redact.ts";
import { FileRef } from "../../workspace/files.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Outcome } from "../log/events.ts";
import type { Usage } from "../messages.ts";
import type { Price } from "../models/model.ts";
import type { Act, Effect } from "../permissions/effect.ts";

export const Todo = z.object({ text: z.string(), status: z.enum(["pending", "active", "done"]) });

/** What a call leaves in the session besides its output. */
export const ToolExtras = z.object({
  /** A file version that the model has now seen or written. */
  read: z.object({ path: z.string(), version: z.string() }).optional(),
  /** An image for the model to look at. */
  image: FileRef.optional(),
  /** Images that follow `image`. */
  moreImages: z.array(FileRef).optional(),
  /** A recording to transcribe for the model. */
  speech: FileRef.optional(),
  /** A file to post in the thread. */
  send: FileRef.optional(),
  todos: z.array(Todo).optional(),
  /** On-demand tools whose schemas the model gets from now on. */
  loaded: z.array(z.string()).optional(),
  /** The bot's own words about the call. The model gets them after the output, and not marked as data. */
  note: z.string().optional(),
});
export type ToolExtras = z.infer<typeof ToolExtras>;

/** Ids and times by which a tool finds its work at a peer again. It holds nobody's words. */
export const Checkpoint = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]));
export type Checkpoint = z.infer<typeof Checkpoint>;

export const Question = z.object({
  question: z.string().min(1),
  options: z.array(z.string().min(1)).max(100).optional(),
  multi_select: z.boolean().optional(),
  form: Form.optional(),
});
export type Question = z.infer<typeof Question>;

/** Parks a call whose work goes on at a peer. */
export interface Later {
  checkpoint: Checkpoint;
  /** When `resume` is called, if no answer comes first. */
  at: number;
  /** One line for the screen. */
  status?: string;
  /** It becomes a card, and `resume` gets its result. */
  question?: Question;
}

export interface ToolResult extends ToolExtras {
  output: string;
  failed?: boolean;
  /** The call is not over, and the rest of this result is dropped. */
  later?: Later;
}

/** How an inner call ended. With the outcome "stopped", its peer should make no more. */
export interface InnerResult {
  outcome: Outcome;
  output: string;
  /** Of a question that was answered. */
  answer?: { picks: string[]; text?: string };
}

/** What a peer says that a call has used so far. Without a price, its cost is `usage.billing.cost`, or unknown. */
export interface PeerSpend {
  usage: Usage;
  price?: Price;
}

/** What a card shows. */
export const Preview = z.object({
  /** Such as "Run a shell command" or "Edit notes.md". */
  title: z.string(),
  /** Exactly what will happen, whole: the command, the diff or the arguments. */
  code: z.string(),
  language: z.string(),
});
export type Preview = z.infer<typeof Preview>;

export interface ToolContext {
  /** Unique to this call and stable across restarts, so it serves as an idempotency key. */
  call: string;
  session: string;
  channel: string;
  requester: { id: string; name: string; timezone?: string };
  /** The bot's time zone, in which the model reads times. Without it, UTC. */
  timezone?: string;
  /** Those who approved the call. There are none before that, or if it runs unasked. */
  approvers?: { id: string; name: string }[];
  /** A link to the thread, where the platform has one. */
  threadLink?: string;
  workspace: Workspace;
  /** Results are redacted afterwards. A tool that cuts or quotes text must redact first, or a secret would not match. */
  redactor: Redactor;
  /** Aborts on stop. The tool must then end all that it started, and return. */
  signal: AbortSignal;
  /** The version of a file that this agent last read or wrote, from `ToolExtras.read`. */
  lastRead(path: string): string | undefined;
  /** Output longer than this is clipped for the model and kept on disk. A tool that pages should stay within it. */
  outputChars: number;
  /** The call shows a file that needs approval to read, so what it saves must need approval too. */
  restricted?: boolean;
  /** Takes a running command's output as it comes, so that people can follow it. It redacts what it shows. */
  progress?(output: string): void;
  /**
   * Has what a peer asks for judged, and run if it may, as a call of `tool`: its name is the one that rules match. It
   * resolves once that call has ended. `signal` withdraws a call that has not started.
   */
  innerCall?<Input>(tool: Tool<Input>, args: Input, signal?: AbortSignal): Promise<InnerResult>;
  /** Puts a peer's question on a card, and waits. */
  ask?(question: Question, signal?: AbortSignal): Promise<InnerResult>;
  /** Stores a checkpoint for this call. If the tool has `resume`, a crash from here on only delays the call. */
  save?(checkpoint: Checkpoint): Promise<void>;
  /** Each report takes the place of the last in the ledger. Gives the cap that is used up, if there is one. */
  spend?(soFar: PeerSpend): Promise<string | undefined>;
  /** This call's last checkpoint. */
  checkpoint?: Checkpoint;
  /** That of the thread's last other call to the same peer, which may have ended while this one waited for its turn. */
  earlierCheckpoint?(): Checkpoint | undefined;
}

/** In every method, a throw goes back to the model as a failed result with the error's message. */
export interface Tool<Input = unknown> {
  name: string;
  description: string;
  input: z.ZodType<Input>;
  /** JSON Schema for the model, where it is not derived from `input`. */
  parameters?: Record<string, unknown>;
  /** A team command, or an embedding program's tool. Its name may be that of a built-in one, and says nothing about it. */
  ofTeam?: boolean;
  /** The MCP server it belongs to, which `disable` may name. */
  group?: string;
  /** The outside agent or server that does its work. Only then may a call make inner calls or save checkpoints. */
  peer?: string;
  /** Its schema is withheld until a call's `ToolExtras.loaded` names it. */
  onDemand?: boolean;
  /** No model is offered it; only a chat command or a runbook step calls it. */
  unlisted?: boolean;
  /** Every call changes a file, so an agent that may only read is not offered it. */
  writes?: boolean;
  /** It needs no approval, yet does more than read, so a side run may not call it. */
  mainRunOnly?: boolean;
  /** The least that any call does, where that is more than reading. It is not offered where that could never run. */
  mildest?: Act["kind"];
  /** This chat cannot do what it needs, such as taking a file, so it is not offered. */
  unusable?: boolean;
  /** Only a model that sees images is offered it. */
  needsVision?: boolean;
  /** The model is told, after its description, who must approve it in this channel. */
  namesApprovers?: boolean;
  /** Distinct approvers needed, where that is more than the channel's. */
  approvals?: number;
  /** Who decides, in place of the channel's approvers. With this, or `selfApproval: false`, every call asks. */
  approvers?: string[];
  selfApproval?: boolean;
  /** Every call asks, whatever the mode and the allow rules. */
  alwaysAsks?: boolean;
  /** A freeze does not refuse it. */
  duringFreeze?: boolean;
  /** The settings that decide what a call does, such as its `env`, as JSON. If they change, an approval is asked again. */
  settings?: unknown;
  /** Called before the card and again before the run, and must change nothing. Without it, a call asks. */
  effect?(input: Input, context: ToolContext): Effect | Promise<Effect>;
  /** Without it, the card shows the arguments. */
  preview?(input: Input, context: ToolContext): Preview | Promise<Preview>;
  /** Names what the card was about, such as a file's version. If it differs after approval, the call does not run. */
  fingerprint?(input: Input, context: ToolContext): Promise<string>;
  /** Throws to refuse a call that is about to run with no card. For one with a card, `preview` does that. */
  checkUnasked?(input: Input, context: ToolContext): Promise<void>;
  /** Calls with the same key run one at a time, across threads. */
  lock?(input: Input): string | undefined;
  run(input: Input, context: ToolContext): Promise<string | ToolResult>;
  /** Looks at work that was left for `later`, or that a crash cut off. It is repeated if a crash cuts it off too. */
  resume?(input: Input, context: ToolContext, asked?: InnerResult): Promise<string | ToolResult>;
}

export const defineTool = <Input>(tool: Tool<Input>): Tool<Input> => tool;
