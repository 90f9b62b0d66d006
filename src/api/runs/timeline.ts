import type { Entry } from "../../agent/log/events.ts";
import { fold } from "../../agent/log/fold.ts";
import { type Call, type Card, emptyState, memberOf, type Run, runOf, type State } from "../../agent/log/state.ts";
import { toDollars } from "../../base/money.ts";
import { clip } from "../../base/text.ts";
import { statusOf } from "../../channels/outbound/views/card-status.ts";
import { runStatusOf } from "../../sessions/index/summary.ts";
import { cardDetailOf } from "../cards.ts";
import { type RunDetail, type TimelineItem, timeOf } from "../shapes.ts";
import { carrierOf, type FoundRun, runDetailOf } from "./read.ts";

const LONGEST_ARGUMENTS = 2000;

/** A change of a run. `id` counts from 1, and is the same in every process, since only the log decides it. */
export type RunEvent = { id: number } & ({ type: "status"; run: RunDetail } | { type: "item"; item: TimelineItem });

type Unplaced<Item = TimelineItem> = Item extends unknown ? Omit<Item, "key" | "at"> : never;

const stateOf = ({ result, startedAt }: Call) => result?.outcome ?? (startedAt === undefined ? "pending" : "running");

/** What a call gave back is left out, as in chat: it may hold what only the model was to read. */
function callItem(call: Call): Unplaced {
  const { name, args, result, startedAt } = call;
  return {
    type: "call",
    tool: name,
    member: memberOf(call),
    args: clip(JSON.stringify(args) ?? "", LONGEST_ARGUMENTS),
    state: stateOf(call),
    note: result?.note,
    durationMs: result && startedAt !== undefined && result.outcome !== "unknown" ? result.at - startedAt : undefined,
  };
}

/** Replays a session's log for one run, on a state of its own, to learn what changed with each entry. */
export class RunTimeline {
  /** In the order in which they came up, each as it is now. */
  readonly items = new Map<string, TimelineItem>();
  /** Set once the run's last status has been given. */
  ended = false;
  readonly #state: State;
  /** By an item's key: what it looked like when it was last given. */
  readonly #shown = new Map<string, string>();
  #run: Run | undefined;
  #position = 0;
  #events = 0;

  constructor(private readonly found: FoundRun) {
    this.#state = emptyState(found.session.id);
  }

  /** The events that the log has gained. */
  async *catchUp(): AsyncIterable<RunEvent> {
    for await (const entry of this.found.session.log.read(this.#position)) yield* this.#take(entry, this.#position++);
  }

  *#take(entry: Entry, position: number): Iterable<RunEvent> {
    const state = this.#state;
    const own = entry.events?.filter((event) => this.#run && runOf(state, event) === carrierOf(this.#run)) ?? [];
    fold(state, entry);
    this.#run ??= state.runs.find(({ id }) => id === this.found.run.id);
    if (!this.#run) return;
    const run = carrierOf(this.#run);
    const { where, deleted } = this.found;
    const changes: TimelineItem[] = [];
    const note = (key: string, look: string, describe: () => Unplaced) => {
      if (this.#shown.get(key) === look) return;
      this.#shown.set(key, look);
      const item = { ...describe(), key, at: this.items.get(key)?.at ?? timeOf(entry.at) };
      this.items.set(key, item);
      changes.push(item);
    };

    for (const [offset, event] of own.entries()) {
      const key = `${position}.${offset}`;
      if (event.type === "step.checked" && event.command !== undefined)
        note(key, "", () => ({ type: "check", command: event.command, passed: event.passed }));
      if (!("charge" in event && event.charge)) continue;
      const { usage, cost } = event.charge;
      const tokens = usage.input + usage.cachedInput + usage.cacheWrite + usage.output;
      const model = "peer" in event ? event.peer : run.model?.id;
      note(key, "", () => ({ type: "cost", model, tokens, usd: cost === null ? undefined : toDollars(cost) }));
    }
    for (const [offset, item] of run.timeline.entries()) {
      if (typeof item === "string") note(`text.${offset}`, item, () => ({ type: "text", text: item }));
      else note(item.id, stateOf(item), () => callItem(item));
    }
    const cardItem = (card: Card): Unplaced => ({ type: "card", card: cardDetailOf(state, card, where) });
    for (const card of run.cards) note(`card.${card.id}`, statusOf(card) ?? "", () => cardItem(card));
    for (const item of changes) yield { id: ++this.#events, type: "item", item };

    const status = runStatusOf(run);
    if (this.#shown.get("status") === status) return;
    this.#shown.set("status", status);
    this.ended = run.end !== undefined;
    yield { id: ++this.#events, type: "status", run: runDetailOf(this.#run, where, deleted) };
  }
}
