import type { RequestPermissionResponse } from "@agentclientprotocol/sdk";
import { z } from "zod";
import { untilAborted } from "../../../base/deadline.ts";
import { oneLine } from "../../../base/text.ts";
import { OutcomeUnknown } from "../../../workspace/workspace.ts";
import type { Tool, ToolContext, ToolResult } from "../../tools/tool.ts";
import { type Action, actionOf, refusedAction } from "./actions.ts";
import { type PermissionRequest, type ToolCall, textsOf } from "./wire.ts";

const MOST_REMEMBERED = 50;
/** An agent that never says how its actions went must not use up the inner calls that may be open. */
const MOST_AWAITED = 5;
const MOST_LISTED = 10;

const CANCELLED: RequestPermissionResponse = { outcome: { outcome: "cancelled" } };

interface Agent {
  name: string;
  /** The settings that an approval is bound to. */
  launch: unknown;
  /** The workspace as the agent knows it. */
  root: string;
  /** People or the bot have ended the work, so the agent should make no more requests. */
  giveUp(why: string): void;
}

/** Makes an inner call of each request of one task, and ends that call with what the agent reports of the action. */
export class Permissions {
  /** How many requests wait for the policy or for people. */
  undecided = 0;
  /** One line for each request that did not run, since the protocol cannot tell the agent why. */
  readonly refusals: string[] = [];
  readonly #known = new Map<string, ToolCall>();
  readonly #awaited = new Map<string, (result: ToolResult | Promise<never>) => void>();
  readonly #ended = new AbortController();

  constructor(
    private readonly agent: Agent,
    private readonly context: ToolContext,
  ) {}

  /** Gives all that is known of the action. A later message need only hold what has changed. */
  note(update: ToolCall): ToolCall {
    const { toolCallId: id, status } = update;
    const given = Object.entries(update).filter(([, value]) => value !== undefined && value !== null);
    const call: ToolCall = { ...this.#known.get(id), ...Object.fromEntries(given), toolCallId: id };
    this.#known.delete(id);
    if (status === "completed" || status === "failed") {
      const output = textsOf(update).join("\n") || `${this.agent.name} reports that it ${status}.`;
      this.#settle(id, { output, failed: status === "failed" });
    } else this.#known.set(id, call);
    for (const oldest of [...this.#known.keys()].slice(0, -MOST_REMEMBERED)) this.#known.delete(oldest);
    return call;
  }

  /** It chooses only among the options that hold once, since "always" would take later actions past the policy. */
  async decide({ toolCall, options }: PermissionRequest, withdrawn: AbortSignal): Promise<RequestPermissionResponse> {
    const { name, root } = this.agent;
    const choose = (wanted: string): RequestPermissionResponse | undefined => {
      const [optionId] = options.filter(({ kind }) => kind === wanted).map(({ optionId }) => optionId);
      const isClear = options.every((option) => option.optionId !== optionId || option.kind === wanted);
      return optionId !== undefined && isClear ? { outcome: { outcome: "selected", optionId } } : undefined;
    };
    const [yes, no] = [choose("allow_once"), choose("reject_once") ?? CANCELLED];
    const call = this.note({ ...toolCall, status: undefined });
    const signal = AbortSignal.any([withdrawn, this.#ended.signal]);
    if (signal.aborted) return CANCELLED;
    this.undecided++;
    try {
      const onlyAlways = () => Promise.reject(new Error(`Not run: ${name} offers no way to allow this just once.`));
      const action = await (yes ? actionOf(name, call, root, this.context) : onlyAlways()).catch((why) =>
        refusedAction(name, call, why, this.context),
      );
      const isAllowed = await this.#judge(action, call, signal);
      return signal.aborted ? CANCELLED : (isAllowed && yes) || no;
    } finally {
      this.undecided--;
    }
  }

  /** Withdraws the open requests. */
  cancel(): void {
    this.#ended.abort();
  }

  /** Ends the calls whose actions the agent has not reported on. */
  end(isCutOff: boolean): void {
    this.cancel();
    const unknown = () => Promise.reject(new OutcomeUnknown(`${this.agent.name} ended before it said how this went.`));
    for (const id of [...this.#awaited.keys()]) this.#settle(id, isCutOff ? unknown() : this.#unreported);
  }

  get #unreported(): ToolResult {
    return { output: `It was allowed, and ${this.agent.name} did not say how it went.` };
  }

  #settle(id: string, result: ToolResult | Promise<never>): void {
    this.#awaited.get(id)?.(result);
    this.#awaited.delete(id);
  }

  /** Resolves true once the intent is stored, and false once the call has ended without running. */
  #judge({ name, args, preview, effect }: Action, { toolCallId: id }: ToolCall, signal: AbortSignal): Promise<boolean> {
    const { innerCall, redactor } = this.context;
    if (!innerCall) throw new Error("Nobody can be asked here.");
    return new Promise((resolve, reject) => {
      let isAllowed = false;
      const tool: Tool = {
        name,
        description: "",
        input: z.unknown(),
        settings: this.agent.launch,
        effect: (_, context) => effect(context),
        preview: () => preview,
        run: async (_, context) => {
          if (signal.aborted) throw new Error(`Not run: ${this.agent.name} no longer waits for it.`);
          for (const oldest of [id, ...[...this.#awaited.keys()].slice(0, 1 - MOST_AWAITED)])
            this.#settle(oldest, this.#unreported);
          const reported = new Promise<ToolResult>((settle) => this.#awaited.set(id, settle));
          isAllowed = true;
          resolve(true);
          return untilAborted(reported, context.signal);
        },
      };
      innerCall(tool, args, signal).then(({ outcome, output }) => {
        if (isAllowed) return;
        if (outcome === "stopped" && !signal.aborted) this.agent.giveUp(output);
        const what = oneLine(redactor.text(String(args.command ?? args.path ?? args.title)), 120);
        if (this.refusals.length < MOST_LISTED) this.refusals.push(`- ${name} ${what}: ${oneLine(output, 500)}`);
        resolve(false);
      }, reject);
    });
  }
}
