import type { Middleware } from "../agent/hooks.ts";
import { Ending, type Entry, type Event, Outcome } from "../agent/log/events.ts";
import { feedbackOf } from "../agent/log/feedback.ts";
import type { InputOf } from "../agent/log/inputs.ts";
import { type Card, isOpen, runOf, type State } from "../agent/log/state.ts";
import type { ModelFailure } from "../agent/models/model.ts";
import { LruMap } from "../base/lru-map.ts";
import { toDollars } from "../base/money.ts";
import { type Adapter, PlatformError } from "../channels/adapter.ts";
import { intercept, READS, WRITES } from "../channels/intercept.ts";
import type { SessionBus } from "../sessions/bus.ts";
import { runIdOf } from "../sessions/draft.ts";
import type { Metrics } from "./metrics.ts";

const AWAITED_RUNS = 2000;

const secondsSince = (start: number) => (performance.now() - start) / 1000;
const isRateLimit = ({ message }: ModelFailure) => message.startsWith("The model provider is limiting requests");

/** Turns log entries and hook calls into samples. Only an entry's writer counts it, so the processes' metrics add up. */
export class Measure {
  /** When each run that has no text yet was asked for. */
  readonly #askedAt = new LruMap<number>(AWAITED_RUNS);

  constructor(private readonly metrics: Metrics) {
    // A rate needs a counter to be seen at zero first.
    for (const outcome of Ending.options) metrics.add("runs_total", 0, outcome);
    for (const outcome of Outcome.options) metrics.add("tool_calls_total", 0, outcome);
    metrics.add("rate_limited_total", 0, "model");
    for (const rating of ["up", "down"]) {
      metrics.add("feedback_total", 0, rating);
      metrics.add("feedback_withdrawn_total", 0, rating);
    }
  }

  readonly middleware: Middleware = {
    onlyWatches: true,
    modelCall: async ({ model }, next) => {
      const start = performance.now();
      const reply = await next();
      this.metrics.add("model_duration_seconds", secondsSince(start), model, reply.failure?.kind ?? "ok");
      if (reply.failure && isRateLimit(reply.failure)) this.metrics.add("rate_limited_total", 1, "model");
      return reply;
    },
    tool: ({ tool }, next) => {
      const start = performance.now();
      return next().finally(() => this.metrics.add("tool_duration_seconds", secondsSince(start), tool));
    },
  };

  /** Call it before the entry is folded, and what it returns after. */
  entry({ at, inputs = [], events = [] }: Entry, state: State): () => void {
    for (const event of events) this.#event(event, state);
    const open = state.active?.cards.filter((card) => isOpen(card) && card.request.kind !== "question") ?? [];
    const queued = [...state.queue];
    const runs = state.runs.length;
    // One entry may remove several reactions of one person.
    const raters = new Map(inputs.filter((input) => input.type === "feedback").map((input) => [input.actor.id, input]));
    const ratings = [...raters.values()].map((input) => this.#rating(input, state));
    return () => {
      for (const count of ratings) count();
      for (const card of open) this.#card(card, at);
      for (const { id } of state.runs.slice(runs)) this.#askedAt.set(id, at);
      // A stop ends a run that has not started without any event.
      for (const { end, startedAt } of queued) if (end && !startedAt) this.metrics.add("runs_total", 1, end.reason);
    };
  }

  /** Only the gateway calls it, since it sees both a request and its drafts on one clock. Resolves with the way to stop. */
  timeFirstTexts(sessionBus: SessionBus): Promise<() => void> {
    return sessionBus.listen("draft", ({ call, offset }) => {
      if (offset > 0) return;
      const run = runIdOf({ call });
      const askedAt = this.#askedAt.get(run);
      this.#askedAt.delete(run);
      if (askedAt) this.metrics.add("first_text_seconds", (Date.now() - askedAt) / 1000);
    });
  }

  counting429s(adapter: Adapter): Adapter {
    const count = (value: number) => this.metrics.add("rate_limited_total", value, adapter.platform);
    count(0);
    return intercept(adapter, [...WRITES, ...READS], (_, call) =>
      call().catch((error) => {
        if (error instanceof PlatformError && error.kind === "limited") count(1);
        throw error;
      }),
    );
  }

  #event(event: Event, state: State): void {
    const { metrics } = this;
    if (event.type === "run.ended") metrics.add("runs_total", 1, event.reason);
    if (event.type === "tool.finished") metrics.add("tool_calls_total", 1, event.outcome);
    if (!("charge" in event && event.charge)) return;
    const { usage, cost, simulated } = event.charge;
    const model =
      "peer" in event ? event.peer : (runOf(state, event)?.frames.get(event.frame)?.pending?.modelId ?? "unknown");
    for (const kind of ["input", "cachedInput", "cacheWrite", "output"] as const) {
      metrics.add("tokens_total", usage[kind], model, kind);
    }
    if (cost !== null && !simulated) metrics.add("cost_dollars_total", toDollars(cost), model);
  }

  #rating({ run: id, actor }: InputOf<"feedback">, { runs }: State): () => void {
    const run = runs.findLast((each) => each.id === id);
    const current = () => run && feedbackOf(run).find(({ by }) => by.id === actor.id)?.rating;
    const before = current();
    return () => {
      const after = current();
      if (before === after) return;
      if (before) this.metrics.add("feedback_withdrawn_total", 1, before);
      if (after) this.metrics.add("feedback_total", 1, after);
    };
  }

  #card({ request, settlement, run }: Card, at: number): void {
    if (!settlement || request.expiresAt === undefined) return;
    const openedAt = request.expiresAt - run.approvalSettings.approvalTimeout;
    this.metrics.add("approval_wait_seconds", (at - openedAt) / 1000, settlement.result);
  }
}
