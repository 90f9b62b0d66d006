import type { Job } from "../../agent/log/job.ts";
import { acceptsClicks, type Card, emptyState, type State } from "../../agent/log/state.ts";
import { Wakeup } from "../../base/async.ts";
import { SetupError } from "../../base/errors.ts";
import { randomId } from "../../base/ids.ts";
import type { Place } from "../../base/place.ts";
import type { Choice } from "../../channels/adapter.ts";
import type { Gateway } from "../../channels/gateway.ts";
import { requestId } from "../../channels/inbound/input-ids.ts";
import { Refusal } from "../../channels/inbound/refusal.ts";
import type { StartRun } from "../../channels/inbound/start-run.ts";
import type { Queue } from "../../scheduler/scheduler.ts";
import type { SessionBus } from "../../sessions/bus.ts";
import type { Inbox } from "../../sessions/inbox.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { DirectAdapter } from "./adapter.ts";
import { EventStream, type StreamEvent } from "./event-stream.ts";

/** What a thread needs of a running bot. */
interface DirectThreadDeps {
  gateway?: Gateway;
  sessions: Sessions;
  sessionBus: SessionBus;
  inbox: Inbox;
  runs: Queue;
}

type SayOptions = Pick<Extract<Job, { type: "message" }>, "unattended" | "output">;

/** The operator's side of one thread. Its session is made with the first request. */
export class DirectThread {
  readonly place: Place;
  onEvent: (event: StreamEvent) => void = () => {};
  /** Awaited with each request that becomes a run. */
  onRequest: () => Promise<void> = async () => {};
  readonly #startRun: StartRun;
  #following: { session: Session; stream: EventStream } | undefined;
  #stopListening = () => {};

  private constructor(
    private readonly deps: DirectThreadDeps,
    private readonly adapter: DirectAdapter,
    thread: string,
  ) {
    if (!deps.gateway) throw new Error("A direct thread needs a gateway.");
    this.#startRun = deps.gateway.startRun;
    this.place = { channel: adapter.channel, thread };
  }

  static async open(deps: DirectThreadDeps, adapter: DirectAdapter, id = randomId()): Promise<DirectThread> {
    const thread = new DirectThread(deps, adapter, id);
    await thread.#listen();
    return thread;
  }

  get exists(): boolean {
    return this.#following !== undefined;
  }

  get state(): State {
    return this.#following?.session.state ?? emptyState("");
  }

  /** The first card that the active run waits for. */
  get card(): Card | undefined {
    return this.state.active?.cards.find((card) => acceptsClicks(card, Date.now()));
  }

  /** Whether the run can go no further without a card. It does not park while a peer waits for the answer. */
  get isHeldByCard(): boolean {
    const { card, state } = this;
    const call = card && "call" in card.request ? state.calls.get(card.request.call ?? "") : undefined;
    return Boolean(card && (state.active?.parked || call?.caller));
  }

  /** It has work that leaving would cut short. A run that is parked on a card needs no process. */
  get isWorking(): boolean {
    return this.busy && !(this.card && this.state.active?.parked);
  }

  get busy(): boolean {
    return this.state.active !== undefined || this.state.queue.length > 0;
  }

  async say(text: string, options: SayOptions = {}): Promise<void> {
    if (!text.trim()) throw new SetupError("The request is empty.", "Say what the bot should do.");
    const { operator, isProgram } = this.adapter;
    await this.#startRun({
      id: requestId(randomId()),
      by: isProgram ? { program: operator } : { person: operator.id },
      job: { type: "message", text, files: [], ...options },
      where: this.#following?.session ?? { ...this.place, title: text, direct: true },
      before: async (session) => {
        if (!this.#following) this.#follow(session, true);
        await this.onRequest();
        return [];
      },
    }).catch((error) => {
      throw error instanceof Refusal ? new SetupError(error.message, "") : error;
    });
  }

  /** Runs a chat command. Resolves with its answer, or with nothing if it started a run. */
  async command(name: string, args: string): Promise<string | undefined> {
    const runs = this.state.runs.length;
    const answer = await this.adapter.deliver({ type: "command", ...this.#envelope(), name, args, direct: true });
    const made = !this.#following && (await this.deps.sessions.find(this.place));
    if (made) this.#follow(made, true);
    await this.#read();
    if (this.state.runs.length === runs) return answer?.join("\n");
    await this.onRequest();
    return undefined;
  }

  /** Resolves with the reason, if the click was turned away. */
  async decide(card: Card, choice: Choice): Promise<string | undefined> {
    return (await this.adapter.deliver({ type: "click", ...this.#envelope(), request: card.id, ...choice }))?.join(
      "\n",
    );
  }

  /** Closes a card that nobody here can settle, so that its run does not wait. */
  async giveUp({ id }: Card, reason: string): Promise<void> {
    const session = this.#following?.session;
    if (session) await this.deps.inbox.undelivered(session, id, reason);
  }

  /** Stops the active run and all that is queued. */
  async stop(): Promise<void> {
    const session = this.#following?.session;
    const { active, queue } = this.state;
    const actor = this.adapter.operator;
    const stops = [queue, active ?? []]
      .flat()
      .map(({ id, input }) => ({ type: "stop", id: `stop:${id}`, actor, job: input }) as const);
    if (session) await this.deps.inbox.submit(session, stops);
  }

  /** Follows the work until it is all done, or until it can go no further without the card that this resolves with. */
  async untilIdleOrCard(signal?: AbortSignal): Promise<Card | undefined> {
    for await (const _ of this.changes(signal)) {
      if (!this.busy) break;
      if (this.isHeldByCard) return this.card;
    }
    return undefined;
  }

  /** Yields now, and whenever the state may have changed. The thread must exist. */
  async *changes(signal?: AbortSignal): AsyncIterable<void> {
    const wakeup = new Wakeup();
    const unfollow = this.deps.sessionBus.follow(this.state.session, wakeup.notify);
    signal?.addEventListener("abort", wakeup.notify);
    try {
      for (; !signal?.aborted; await wakeup.wait()) {
        await this.#read();
        yield;
      }
    } finally {
      unfollow();
      signal?.removeEventListener("abort", wakeup.notify);
    }
  }

  /** Follows the work to its end, with nobody there for its cards. */
  async unattended(signal?: AbortSignal): Promise<void> {
    for (let card = await this.untilIdleOrCard(signal); card; card = await this.untilIdleOrCard(signal)) {
      await this.giveUp(card, "It needs a person, and this run is unattended.");
    }
  }

  close(): void {
    this.#stopListening();
  }

  async #listen(): Promise<void> {
    const { sessionBus, sessions, runs } = this.deps;
    this.#stopListening = await sessionBus.listen("draft", (piece) => {
      if (piece.session === this.#following?.session.id) this.#following.stream.draft(piece);
    });
    const known = await sessions.find(this.place);
    if (known) this.#follow(known, false);
    if (known && this.busy) await runs.wake(known.id);
  }

  #follow(session: Session, fromStart: boolean): Session {
    const stream = new EventStream(session.state, (event) => this.onEvent(event), fromStart);
    this.#following = { session, stream };
    return session;
  }

  async #read(): Promise<void> {
    await this.#following?.session.sync();
    this.#following?.stream.catchUp();
  }

  #envelope() {
    return { id: randomId(), user: this.adapter.operator.id, ...this.place };
  }
}
