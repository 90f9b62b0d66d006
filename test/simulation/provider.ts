import type { Message, Part } from "../../src/agent/messages.ts";
import type { Model, ModelCallContext, ModelReply, ModelRequest } from "../../src/agent/models/model.ts";
import type { Life } from "./clock.ts";

/** The calls that the model makes for a message that says `do:NAME`, a turn at a time. Then it answers. */
export const TASKS = {
  chat: [],
  essay: [],
  later: [["follow_up"]],
  nag: [["follow_up"]],
  check: [["look"]],
  deploy: [["deploy"]],
  drain: [["drain"], ["deploy"]],
  migrate: [["look"], ["migrate"]],
  batch: [["look", "look", "deploy", "restart"]],
  restart: [["restart"], ["restart"]],
  bulky: [["bulky"]],
  purge: [["purge"]],
  rollback: [["rollback"]],
  page: [["notify"], ["deploy"]],
  ask: [["ask_user"], ["deploy"]],
  delegate: [["delegate", "look"]],
};

export const FOLLOW_UP_MS = 20_000;

export const MODEL_FAULTS = ["unavailable", "limited", "cut", "stalled", "permanent"] as const;

export interface ProviderCall {
  thread: string;
  /** It is also the call's count of input tokens, which tells its row in the ledger from all others. */
  serial: number;
  billed: boolean;
  /** When it had sent the last of a whole reply. */
  endedAt?: number;
  text: string;
}

const callsIn = (message: Message) =>
  message.role === "assistant" ? message.parts.flatMap((part) => (part.type === "call" ? part.id : [])) : [];

/** A model that numbers its replies, so that each can be traced to the screen and to the ledger. */
export class Provider {
  readonly calls: ProviderCall[] = [];
  readonly violations: string[] = [];
  faults: (typeof MODEL_FAULTS)[number][] = [];

  /** A reply comes in `pieces` pieces, `pieceMs` apart. */
  constructor(
    private readonly pieces = 3,
    private readonly pieceMs = 450,
  ) {}

  model(life: Life): Model {
    return {
      name: "main",
      provider: "simulation",
      id: "numbered",
      contextWindow: 1_000_000,
      maxOutputTokens: 200,
      vision: false,
      simulated: false,
      fallback: [],
      limit: {},
      price: () => ({ input: 3, output: 15, cachedInput: 0.3, cacheWrite: 3 }),
      call: (request, context) => this.#answer(life, request, context),
    };
  }

  async #answer(life: Life, request: ModelRequest, { signal, onText }: ModelCallContext): Promise<ModelReply> {
    await life.wait();
    this.#inspect(request.messages);
    const fault = this.faults.shift();
    const serial = 1000 + this.calls.length;
    const billed = !fault || fault === "cut" || fault === "stalled";
    const { text, calls } = this.#compose(request, serial);
    const record: ProviderCall = { thread: request.cacheKey, serial, billed, text };
    this.calls.push(record);
    const failed = (kind: "passing" | "permanent" | "aborted"): ModelReply => ({
      parts: [],
      billed,
      failure: {
        kind,
        message: `The model call ended: ${kind}.`,
        retryAfterMs: fault === "limited" ? 3000 : undefined,
      },
    });
    if (!billed) return failed(fault === "permanent" ? "permanent" : "passing");

    const size = Math.ceil(text.length / this.pieces);
    for (let piece = 0; piece < this.pieces - (fault ? 1 : 0); piece++) {
      await life.wait(this.pieceMs, signal);
      if (signal.aborted) return failed("aborted");
      onText(text.slice(piece * size, (piece + 1) * size));
    }
    if (fault) await life.wait(fault === "stalled" ? 12_000 : this.pieceMs, signal);
    if (fault) return failed(signal.aborted ? "aborted" : "passing");
    record.endedAt = Date.now();
    const usage = { input: serial, cachedInput: 0, cacheWrite: 0, output: 50 };
    return { parts: [{ type: "text", text }, ...calls], usage, billed };
  }

  #compose({ messages, tools }: ModelRequest, serial: number): { text: string; calls: Part[] } {
    const asked = messages.findLastIndex((message) => message.role === "user" && /do:\w+/.test(message.text));
    const task = JSON.stringify(messages[asked] ?? "").match(/do:(\w+)/)?.[1] ?? "chat";
    const turn = messages.slice(asked + 1).filter(({ role }) => role === "assistant").length;
    const reviewing = tools.some(({ name }) => name === "submit");
    const names: string[] = reviewing ? ["submit"] : (TASKS[task][turn] ?? []);
    const argsOf = (name: string, token: string) =>
      ({
        notify: { people: ["oncall"], text: `Page ${token}` },
        ask_user: { question: "Which one?", options: ["this", "that"] },
        delegate: { agent: "helper", task: "do:deploy" },
        submit: { verdict: serial % 3 ? "pass" : "fail", reasons: "I looked." },
        follow_up: { after: `${FOLLOW_UP_MS}ms`, prompt: task === "nag" ? "do:nag" : "do:deploy" },
        bulky: { token, padding: "x".repeat(8100) },
      })[name] ?? { token };
    return {
      text: `Start${serial} ${"and so on ".repeat(task === "essay" ? 170 : 3)}End${serial}`,
      calls: names.map((name, index) => {
        const id = `t${serial}x${index}`;
        return { type: "call", id, name, args: argsOf(name, id) };
      }),
    };
  }

  /** A provider refuses a history in which a call lacks its one result. */
  #inspect(messages: readonly Message[]): void {
    for (let index = 0; index < messages.length; index++) {
      const [asked, following] = [callsIn(messages[index]), messages[index + 1]];
      const answered = following?.role === "tool" ? following.results.map(({ id }) => id) : [];
      if (asked.join() !== answered.join()) this.violations.push(`calls [${asked}] have the results [${answered}]`);
    }
  }
}
