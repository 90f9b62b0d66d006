import { Wakeup } from "../../base/async.ts";
import {
  MOST_INNER_CALLS,
  MOST_OPEN_INNER_CALLS,
  openInnerCall,
  unfinishedInnerCalls,
  withdrawBecause,
} from "../inner-calls.ts";
import type { Call } from "../log/state.ts";
import type { TaskContext } from "../runtime.ts";
import { peerQuestion } from "../tools/control.ts";
import type { InnerResult, ToolContext } from "../tools/tool.ts";
import type { AnyTool } from "../tools/toolbox.ts";

/** An inner call's tool speaks to a live peer, so it lasts only as long as its caller runs. */
const liveTools = new WeakMap<Call, AnyTool>();

export const toolOfInnerCall = (call: Call): AnyTool | undefined =>
  call.name === peerQuestion.name ? peerQuestion : liveTools.get(call);

export function innerResultOf({ result, question }: Call): InnerResult {
  const { picks = [], text } = question?.settlement ?? {};
  const { outcome = "stopped", output = "" } = result ?? {};
  return { outcome, output, ...(outcome === "ok" && question && { answer: { picks, text } }) };
}

/**
 * Lets a running call make inner calls. It only records them and waits: the loop judges and runs them like the model's,
 * so they get the same rules, cards and audit.
 */
export class InnerCaller {
  readonly #ended = new AbortController();
  readonly #waiting = new Set<Promise<unknown>>();

  constructor(
    private readonly context: TaskContext,
    private readonly caller: Call,
    private readonly peer: string,
  ) {}

  readonly call: NonNullable<ToolContext["innerCall"]> = (tool, args, signal) => {
    const ended = this.#ended.signal;
    const run: typeof tool.run = (input, context) =>
      tool.run(input, { ...context, signal: AbortSignal.any([context.signal, ended]) });
    return this.#track(this.#call({ ...tool, run }, args, signal));
  };

  readonly ask: NonNullable<ToolContext["ask"]> = (question, signal) =>
    this.#track(this.#call(peerQuestion, question, signal));

  /** Withdraws what has not started, and waits for the rest. */
  async end(): Promise<void> {
    this.#ended.abort();
    await Promise.allSettled(this.#waiting);
  }

  #track(result: Promise<InnerResult>): Promise<InnerResult> {
    this.#waiting.add(result);
    return result.finally(() => this.#waiting.delete(result));
  }

  async #call(tool: AnyTool, args: unknown, signal?: AbortSignal): Promise<InnerResult> {
    const { caller, context } = this;
    const { journal, waitSignal } = context;
    const givenUp = AbortSignal.any([waitSignal, this.#ended.signal, ...(signal ? [signal] : [])]);
    let id = "";
    const opened = await journal.commit(() => {
      const event = openInnerCall(caller, this.peer, tool.name, args);
      id = event.call;
      return this.#hasTooMany || givenUp.aborted ? [] : [event];
    });
    const call = opened ? journal.state.calls.get(id) : undefined;
    if (!call && givenUp.aborted) return { outcome: "stopped", output: `Not run: ${this.#whyGivenUp}` };
    if (!call) {
      const limit = `${MOST_INNER_CALLS} requests in one call, and ${MOST_OPEN_INNER_CALLS} at once`;
      return { outcome: "stopped", output: `Not run: ${this.peer} may make ${limit}.` };
    }
    liveTools.set(call, tool);
    const wakeup = new Wakeup();
    const stopForwarding = context.moved.forwardTo(wakeup);
    givenUp.addEventListener("abort", wakeup.notify);
    journal.wakeup.notify();
    try {
      while (!call.result) {
        if (givenUp.aborted) {
          // The sync throws once another runner has taken over, since the result would then never come.
          await journal.sync();
          if (await journal.commit(() => withdrawBecause(call, this.#whyGivenUp))) journal.wakeup.notify();
        }
        if (!call.result) await wakeup.wait();
      }
      return innerResultOf(call);
    } finally {
      givenUp.removeEventListener("abort", wakeup.notify);
      stopForwarding();
      liveTools.delete(call);
    }
  }

  get #whyGivenUp(): string {
    const { shutdownStarted, run } = this.context;
    return shutdownStarted.aborted && !run.halt ? "the bot had to restart." : `${this.peer} no longer waits for it.`;
  }

  get #hasTooMany(): boolean {
    const { caller } = this;
    return (
      (caller.inner?.length ?? 0) >= MOST_INNER_CALLS || unfinishedInnerCalls(caller).length >= MOST_OPEN_INNER_CALLS
    );
  }
}
