import { pino } from "pino";
import type { Entry } from "../../../src/agent/log/events.ts";
import { createRedactor } from "../../../src/base/redact.ts";
import { localScheduler } from "../../../src/scheduler/local.ts";
import { SessionBus } from "../../../src/sessions/bus.ts";
import { searchThreadsTool } from "../../../src/sessions/index/search-tool.ts";
import { SessionIndex } from "../../../src/sessions/index/session-index.ts";
import { Sessions } from "../../../src/sessions/sessions.ts";
import type { Header } from "../../../src/store/directory.ts";
import type { Store } from "../../../src/store/store.ts";

export const CHANNEL = "chat:0";
export const NEVER = new AbortController().signal;

export const remark = (id: string, text: string): Pick<Entry, "inputs"> => ({
  inputs: [
    { type: "remark", id: `remark:${id}`, actor: { id: "chat:ana", name: "ana" }, text, files: [], person: true },
  ],
});

/** The index of a store, as one process has it. */
export function indexOn(store: Store) {
  const { bus, limiter } = localScheduler(store, { log: pino({ enabled: false }) });
  const sessions = new Sessions(store, createRedactor([]), new SessionBus(bus));
  const index = new SessionIndex({ store, sessions, limiter, caughtUp: async () => {} });
  let said = 0;
  return {
    sessions,
    index,
    /** Says something in a thread, and indexes it. */
    async say(thread: string, text: string, facts: Partial<Header> = { private: false }) {
      const session = await sessions.ensure({ channel: CHANNEL, thread }, thread, facts);
      await session.append("gateway", () => remark(`${thread}-${said++}`, text));
      await index.update(session);
      return session;
    },
    /** The threads that match, best first. */
    async find(query: string) {
      const threads: string[] = [];
      for await (const { summary } of index.search(CHANNEL, query, () => true)) threads.push(summary.thread);
      return threads;
    },
    ask: async (query: string, page?: number, outputChars = 30_000) =>
      String(await searchThreadsTool(index).run({ query, page }, { channel: CHANNEL, outputChars } as never)),
  };
}
