import { z } from "zod";
import type { Bus } from "../scheduler/scheduler.ts";

const SessionUpdate = z.discriminatedUnion("type", [
  z.object({ type: z.literal("changed"), session: z.string() }),
  /** Text of an answer that is being written. It goes over the bus only, never to disk. */
  z.object({ type: z.literal("draft"), session: z.string(), call: z.string(), offset: z.number(), text: z.string() }),
]);
export type SessionUpdate = z.infer<typeof SessionUpdate>;

/** Hints that a session has moved. Any may be lost; the log stays the truth. */
export class SessionBus {
  constructor(
    private readonly bus: Bus,
    /** Keeps apart processes that share a bus but no sessions. */
    private readonly scope = "bot",
  ) {}

  announce(update: SessionUpdate): void {
    this.bus.publish(`${this.scope}-${update.type}`, update);
  }

  /** Resolves with the way to stop. */
  listen<Type extends SessionUpdate["type"]>(
    type: Type,
    listener: (update: Extract<SessionUpdate, { type: Type }>) => void,
  ): Promise<() => void> {
    const isWanted = (update: SessionUpdate | undefined): update is Extract<SessionUpdate, { type: Type }> =>
      update?.type === type;
    return this.bus.subscribe(`${this.scope}-${type}`, (message) => {
      const update = SessionUpdate.safeParse(message).data;
      if (isWanted(update)) listener(update);
    });
  }
}
