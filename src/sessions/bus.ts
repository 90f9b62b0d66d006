import { z } from "zod";
import type { Bus } from "../scheduler/scheduler.ts";

// The bus may lose a hint, so a follower is also told to read the log this often.
const REREAD_MS = 2000;

const SessionUpdate = z.discriminatedUnion("type", [
  z.object({ type: z.literal("changed"), session: z.string() }),
  /** Text of an answer that is being written. It goes over the bus only, never to disk. */
  z.object({ type: z.literal("draft"), session: z.string(), call: z.string(), offset: z.number(), text: z.string() }),
]);
type SessionUpdate = z.infer<typeof SessionUpdate>;

/** Carries drafts, and hints that a session's log has grown. Any may be lost, so nothing durable depends on them. */
export class SessionBus {
  readonly #followers = new Map<string, Set<() => void>>();

  constructor(
    private readonly bus: Bus,
    /** Keeps apart processes that share a bus but no sessions. */
    private readonly scope = "bot",
  ) {}

  /** Call it once, before `follow`. Resolves with the way to stop. */
  start(): Promise<() => void> {
    return this.listen("changed", ({ session }) => {
      for (const onChange of this.#followers.get(session) ?? []) onChange();
    });
  }

  /** Calls `onChange` whenever the session's log may have grown. It costs reads, so stop it when the session is idle. */
  follow(session: string, onChange: () => void): () => void {
    const followers = this.#followers.get(session) ?? new Set();
    this.#followers.set(session, followers.add(onChange));
    const timer = setInterval(onChange, REREAD_MS);
    return () => {
      clearInterval(timer);
      if (followers.delete(onChange) && !followers.size) this.#followers.delete(session);
    };
  }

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
