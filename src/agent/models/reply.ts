import type { LanguageModelV3StreamPart, SharedV3ProviderMetadata } from "@ai-sdk/provider";
import { grouped } from "../../base/text.ts";
import type { Part } from "../messages.ts";
import { argumentsOf } from "./arguments.ts";
import { collectDetails, type ReasoningDetail } from "./chat-completions.ts";
import { type Finish, failureAt, isCutOff, isStated, usageOf } from "./finish.ts";
import type { ModelFailure, ModelReply, ToolSpec } from "./model.ts";
import type { QuirkName } from "./quirks.ts";
import { splitAtClosingTag, ThinkingTags } from "./thinking-tags.ts";

/** Limits on one reply, for a server that ignores the output limit. Text, reasoning and arguments all count as characters. */
const MOST = { chars: 1_000_000, calls: 1000 };

type Prose = { type: "text" | "reasoning"; text: string; meta?: Part["meta"] };
/** `args` is raw text until the reply is finished. */
type Call = Extract<Part, { type: "call" }> & { args: string };

/** Puts a reply together from the events of its stream. */
export class ReplyBuilder {
  readonly #parts: (Prose | Call)[] = [];
  readonly #open = { text: new Map<string, Prose>(), reasoning: new Map<string, Prose>() };
  /** Calls whose arguments are still arriving. */
  readonly #writing = new Map<string, Call>();
  readonly #details: ReasoningDetail[] = [];
  readonly #tags: ThinkingTags;
  #textId = "";
  #chars = 0;
  #calls = 0;
  /** The last call, if none of its arguments had been written when it ended. */
  #blank: Call | undefined;
  #finish: Finish | undefined;
  /** The answer held the end of thinking that had no opening tag. */
  startedInThinking = false;

  constructor(
    private readonly tools: readonly ToolSpec[],
    onText: (delta: string) => void,
    private readonly quirks: ReadonlySet<QuirkName>,
  ) {
    this.#tags = new ThinkingTags((type, text) => {
      if (type === "reasoning") return void this.#parts.splice(-1, 0, { type, text });
      this.#prose(type, { id: this.#textId }).text += text;
      onText(text);
    }, quirks.has("startsInThinking"));
  }

  get isOverLimit(): boolean {
    return this.#chars > MOST.chars || this.#calls > MOST.calls;
  }

  /** The provider said that the reply was over. */
  get isComplete(): boolean {
    return this.#finish !== undefined && isStated(this.#finish);
  }

  get isEmpty(): boolean {
    return !this.#chars && !this.#calls;
  }

  /** Throws what an error event carries. */
  add(event: LanguageModelV3StreamPart): void {
    if ("delta" in event) this.#chars += event.delta.length;
    switch (event.type) {
      case "text-delta":
        this.#textId = event.id;
        this.#prose("text", event);
        this.#tags.push(event.delta);
        break;
      case "reasoning-delta":
        this.#prose("reasoning", event).text += event.delta;
        break;
      case "text-start":
      case "reasoning-start":
      case "text-end":
      case "reasoning-end": {
        const type = event.type.startsWith("text") ? "text" : "reasoning";
        if (event.type.endsWith("start")) this.#open[type].delete(event.id);
        this.#prose(type, event);
        break;
      }
      case "tool-input-start":
        if (event.providerExecuted) break;
        this.#calls++;
        this.#writing.set(event.id, { type: "call", id: event.id, name: event.toolName, args: "" });
        break;
      case "tool-input-delta": {
        const call = this.#writing.get(event.id);
        if (call) call.args += event.delta;
        break;
      }
      case "tool-call": {
        if (event.providerExecuted) break;
        const { toolCallId: id, toolName: name, input: args, providerMetadata: meta } = event;
        const call: Call = { type: "call", id, name, args, ...(meta && { meta }) };
        this.#blank = this.#writing.get(id)?.args.trim() === "" ? call : undefined;
        this.#writing.delete(id);
        this.#parts.push(call);
        break;
      }
      case "raw":
        collectDetails(this.#details, event.rawValue);
        break;
      case "finish":
        this.#finish = event;
        break;
      case "error":
        throw event.error;
    }
  }

  /** The reply of a stream that ran to its end. `sawDone` stands in for a finish reason that the server left out. */
  finished(sawDone: boolean): ModelReply {
    const finish = this.#finish;
    if (!finish || !(this.isComplete || sawDone)) {
      return this.failed({ kind: "passing", message: "The model's answer ended early." }, true);
    }
    const failure = this.isComplete ? failureAt(finish) : undefined;
    if (failure) return this.failed(failure, true);
    const truncated = isCutOff(finish);
    const parts = this.#arrived(!truncated).map((part): Part => {
      if (part.type !== "call" || (truncated && part === this.#blank)) return part;
      return { ...part, args: argumentsOf(part.args, this.tools.find(({ name }) => name === part.name)?.parameters) };
    });
    // Arguments that stay raw text keep a call that was cut off from running.
    if (truncated) parts.push(...this.#writing.values());
    if (this.#details.length) {
      parts.unshift({ type: "reasoning", text: "", meta: { openrouter: { reasoning_details: this.#details } } });
    }
    return { parts, usage: usageOf(finish), billed: true, truncated };
  }

  /** The reply of a stream that passed a limit. Its text is kept, like that of any answer that is cut off. */
  overLimit(): ModelReply {
    const limit = this.#calls > MOST.calls ? `${grouped(MOST.calls)} tool calls` : `${grouped(MOST.chars)} characters`;
    const message = `The model's reply passed the limit of ${limit}, so it was ended and none of its calls ran.`;
    const reply = this.failed({ kind: "permanent", message: `${message} Ask for less at a time.` }, true);
    return this.#calls ? reply : { ...reply, failure: undefined, truncated: true, notices: [message] };
  }

  /** The reply of a stream that failed. Its calls are discarded, since the answer that asked for them was never finished. */
  failed(failure: ModelFailure, billed: boolean): ModelReply {
    const arrived = [...this.#arrived(false), ...this.#writing.values()];
    const discarded = arrived.filter((part) => part.type === "call");
    const usage = this.#finish && this.isComplete ? usageOf(this.#finish) : undefined;
    const parts = arrived.filter((part) => part.type !== "call");
    return { parts, usage, billed, failure, ...(discarded.length && { discarded }) };
  }

  #arrived(complete: boolean): (Prose | Call)[] {
    this.#tags.flush(complete);
    const first = this.#parts.find((part): part is Prose => part.type === "text");
    const split = first && this.quirks.has("rawText") && splitAtClosingTag(first.text);
    if (split) {
      first.text = split.answer;
      this.#parts.unshift({ type: "reasoning", text: split.thought });
      this.startedInThinking = true;
    }
    return this.#parts.filter((part) => part.type === "call" || part.text || (part.type === "reasoning" && part.meta));
  }

  #prose(type: Prose["type"], event: { id: string; providerMetadata?: SharedV3ProviderMetadata }): Prose {
    let part = this.#open[type].get(event.id);
    if (!part) {
      part = { type, text: "" };
      this.#open[type].set(event.id, part);
      this.#parts.push(part);
    }
    for (const [provider, fields] of Object.entries(event.providerMetadata ?? {})) {
      part.meta = { ...part.meta, [provider]: { ...part.meta?.[provider], ...fields } };
    }
    return part;
  }
}
