import { toNano } from "../../../base/money.ts";
import type { Usage } from "../../messages.ts";
import type { PeerSpend } from "../../tools/tool.ts";
import type { AcpSettings } from "./settings.ts";
import type { TurnEnd, Update } from "./wire.ts";

/** Adds up what an agent reports of one task's spend. */
export class ReportedUsage {
  #tokens: Usage = { input: 0, cachedInput: 0, cacheWrite: 0, output: 0 };
  #dollars: number | undefined;

  /** `sessionDollars` is the last total that the agent gave for its whole session. */
  constructor(
    private readonly price: AcpSettings["price"],
    public sessionDollars = 0,
  ) {}

  /** `used` is the size of the agent's context, which each of its model calls reads. It stands in until the turn's own count. */
  update({ used = 0, cost }: Extract<Update, { sessionUpdate: "usage_update" }>): void {
    this.#tokens = { ...this.#tokens, input: this.#tokens.input + Math.round(used) };
    if (!cost) return;
    // Some agents count from zero again in each process.
    const added = cost.amount >= this.sessionDollars ? cost.amount - this.sessionDollars : cost.amount;
    this.#dollars = (this.#dollars ?? 0) + added;
    this.sessionDollars = cost.amount;
  }

  end({ usage }: TurnEnd): void {
    const { inputTokens = 0, outputTokens = 0, thoughtTokens = 0, totalTokens = 0 } = usage ?? {};
    const { cachedReadTokens: cachedInput = 0, cachedWriteTokens: cacheWrite = 0 } = usage ?? {};
    if (inputTokens + outputTokens + cachedInput + cacheWrite === 0) return;
    // Only the total tells whether an agent counts its cached tokens within the input or beside it.
    const isBeside = totalTokens >= inputTokens + outputTokens + cachedInput + cacheWrite;
    const input = isBeside ? inputTokens : Math.max(0, inputTokens - cachedInput - cacheWrite);
    this.#tokens = { input, cachedInput, cacheWrite, output: outputTokens + thoughtTokens };
  }

  get spend(): PeerSpend {
    const { price } = this;
    // An agent that knows no price for its model says that it costs nothing.
    if (this.#dollars !== undefined && this.sessionDollars > 0)
      return { usage: { ...this.#tokens, billing: { cost: toNano(this.#dollars) } } };
    return { usage: this.#tokens, price: price && { cachedInput: price.input, cacheWrite: price.input, ...price } };
  }
}
