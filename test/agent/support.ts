import { Entry, type Event } from "../../src/agent/log/events.ts";
import { fold } from "../../src/agent/log/fold.ts";
import type { Input } from "../../src/agent/log/inputs.ts";
import { emptyState, ROOT } from "../../src/agent/log/state.ts";
import { keyOf } from "../../src/agent/moves.ts";
import { next } from "../../src/agent/next.ts";

export const person = (name: string) => ({ id: `chat:${name}`, name });
export const TIMEOUT = 1000;

/** A session's log in memory, which a test writes to as the gateway and a runner would. */
export function memoryLog() {
  const state = emptyState("s");
  let inputs = 0;
  const log = {
    state,
    now: 0,
    /** Gives the input's id. */
    input(type: Input["type"], user: string, fields: object = {}) {
      const input = { type, id: `i${++inputs}`, actor: person(user), ...fields };
      fold(state, Entry.parse({ at: log.now, writer: "gateway", inputs: [input] }));
      return input.id;
    },
    record: (...events: Event[]) => fold(state, Entry.parse({ at: log.now, writer: "runner", events })),
    ask: (user: string, text: string, job: object = {}, fields: object = {}) =>
      log.input("job", user, { job: { type: "message", text, ...job }, ...fields }),
    /** Starts the first run in the queue. */
    start(terms: object = {}) {
      const [run] = state.queue;
      log.record({
        type: "run.started",
        run: run.id,
        terms: { approvals: 1, approvalTimeout: TIMEOUT, ...terms },
        versions: {},
      });
      return run;
    },
    /** One turn of the model: words, or calls by their tools' names. Gives the calls. */
    turn(reply: string | string[], frame = ROOT) {
      const call = `${state.active?.id}-m${(state.active?.modelCalls ?? 0) + 1}`;
      const parts =
        typeof reply === "string"
          ? [{ type: "text" as const, text: reply }]
          : reply.map((name, index) => ({ type: "call" as const, id: `${call}x${index}`, name, args: {} }));
      log.record(
        { type: "model.started", frame, call, purpose: "answer", model: "main", modelId: "m" },
        { type: "model.finished", frame, call, parts },
      );
      return state.active?.frames.get(frame)?.batch ?? [];
    },
    /** Opens a card and gives it. */
    card(request: object) {
      log.record({ type: "request.opened", request } as Event);
      return [...state.cards.values()].at(-1) as NonNullable<ReturnType<typeof state.cards.get>>;
    },
    approval: (call: { id: string }, needed = 1) =>
      log.card({
        kind: "approval",
        call: call.id,
        preview: { title: "", code: "", language: "" },
        reason: "",
        needed,
        expiresAt: TIMEOUT,
      }),
    /** Records what `next` decides until it only has tasks left, which it gives as "type key". */
    advance(...busy: string[]): string[] {
      while (state.active) {
        const { events, tasks } = next(state, state.active, new Set(busy), log.now);
        if (!events.length) return tasks.map((task) => `${task.type} ${keyOf(task)}`);
        log.record(...events);
      }
      return [];
    },
    /** All that the model has been told. */
    told: () =>
      state.conversation.messages.flatMap((message) => (message.role === "user" ? message.text : [])).join("\n"),
  };
  return log;
}
