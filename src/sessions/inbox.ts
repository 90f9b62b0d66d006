import type { Actor, Input } from "../agent/log/inputs.ts";
import type { Queue } from "../scheduler/scheduler.ts";
import type { Session } from "./session.ts";

/** The author of inputs that no person made. */
export const BOT: Actor = { id: "bot", name: "Threadhand" };

/** The one way into a session's log from outside. An input whose id the session has seen is dropped. */
export class Inbox {
  constructor(
    private readonly runQueue: Queue,
    private readonly indexUpdates: Pick<Queue, "wake">,
  ) {}

  /**
   * Once this resolves, the inputs are durable and a runner will come for them. `first` is a write that must precede
   * them, and may share the wake's sync to disk. Inputs that depend on the session's state are given as a function,
   * which is asked again at the position where they land.
   */
  async submit(session: Session, given: Input[] | (() => Input[]), first?: Promise<unknown>): Promise<void> {
    const inputs = () => (typeof given === "function" ? given() : given);
    const unseen = () => inputs().filter(({ id }) => !session.state.seen.has(id));
    const append = async () => {
      await first;
      await session.append("gateway", () => (unseen().length ? { inputs: unseen() } : undefined));
    };
    if (!unseen().length) return;
    // A remark is only context for a later run, and feedback is only counted, so they wake no runner.
    // What was said aloud is also posted, and it is the runner that leaves the screen a durable wake.
    if (inputs().every((input) => (input.type === "remark" && !input.aloud) || input.type === "feedback"))
      await this.indexUpdates.wake(session.id, append);
    else await this.runQueue.wake(session.id, append);
  }

  /** Says something in the thread, once for each `id`. */
  notify(session: Session, id: string, text: string): Promise<void> {
    return this.submit(session, [{ type: "notice", id, actor: BOT, text }]);
  }

  /** Closes a card that nobody can be shown, so that its run does not wait for it. */
  undelivered(session: Session, cardId: string, reason: string): Promise<void> {
    return this.submit(session, [
      { type: "undelivered", id: `undelivered:${cardId}`, actor: BOT, request: cardId, reason },
    ]);
  }
}
