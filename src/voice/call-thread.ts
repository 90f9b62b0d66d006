import { z } from "zod";
import { belongsTo } from "../agent/log/fold-inputs.ts";
import { type Actor, type Input, type InputOf, PARAPHRASE } from "../agent/log/inputs.ts";
import { isOpen, type State, unfinishedRuns } from "../agent/log/state.ts";
import { KeyedMutex } from "../base/async.ts";
import { unescapeMarkdown } from "../base/markdown.ts";
import { backoff, retry } from "../base/retry.ts";
import { oneLine } from "../base/text.ts";
import { Refusal } from "../channels/inbound/refusal.ts";
import type { StartRun } from "../channels/inbound/start-run.ts";
import { stopRun } from "../channels/inbound/stops.ts";
import { BOT, type Inbox } from "../sessions/inbox.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Cue, Request } from "./answers.ts";
import { cardWaits, cardWaitsUnread, resultOf, resultUnread } from "./prompts.ts";

const WRITE_TRIES = 4;
const LONGEST_LINE = 8000;
const HandOver = z.object({ request: z.string().trim().min(1) });

type VoiceNote = NonNullable<InputOf<"notice">["voice"]>;

/** Each has one id, so that a gateway and its successor do not both say it. */
export const leftNotice = (call: string, voice: Omit<VoiceNote, "outcome">, text: string): Input => ({
  type: "notice",
  id: `voice:${call}:left`,
  actor: BOT,
  text: `👋 ${text}`,
  voice: { ...voice, outcome: "left" },
});

interface CallThreadDeps {
  sessions: Sessions;
  inbox: Inbox;
  startRun: StartRun;
}

/** A voice call's text thread: what is written there, in order, and what comes of the work that was handed to it. */
export class CallThread {
  readonly #mutex = new KeyedMutex();
  /** The inputs that asked for runs. */
  readonly #jobs = new Set<string>();
  /** The runs and cards that have been told of. */
  readonly #told = new Set<string>();
  #count = 0;

  constructor(
    private readonly deps: CallThreadDeps,
    private readonly call: string,
    /** As last read. */
    public session: Session,
  ) {}

  get state(): State {
    return this.session.state;
  }

  /** Whether a run that was asked for aloud is at work, and not only waiting for people. */
  get isWorking(): boolean {
    return unfinishedRuns(this.state).some((run) => run.startedAt && !run.parked && this.#jobs.has(run.input));
  }

  newId(): string {
    return `voice:${this.call}:${++this.#count}`;
  }

  /** False if the thread has been removed. */
  async refresh(): Promise<boolean> {
    const session = await this.deps.sessions.open(this.session.id);
    this.session = session ?? this.session;
    return session !== undefined;
  }

  write(input: Input): Promise<void> {
    return this.#inOrder(() => this.deps.inbox.submit(this.session, [input]));
  }

  /** Resolves once all that was given to `write` is stored, or has failed. */
  written(): Promise<void> {
    return this.#mutex.run(async () => {});
  }

  notice(text: string, voice?: VoiceNote): Promise<void> {
    return this.write({ type: "notice", id: this.newId(), actor: BOT, text, voice });
  }

  /** `text` must be redacted already, since it may be cut. */
  line(actor: Actor, text: string, to?: Actor): Promise<void> {
    const said = { text: oneLine(text, LONGEST_LINE), files: [], person: actor !== BOT, at: Date.now() };
    return this.write({ type: "remark", id: this.newId(), actor, ...said, aloud: { requester: to } });
  }

  /**
   * The run is asked in the speaker's own words. The voice model has heard other people and read results, so its wording
   * goes along only as data. Resolves with what to tell that model.
   */
  async handOver({ id, speaker, text }: Request, input: unknown): Promise<string> {
    const understood = HandOver.safeParse(input).data?.request;
    const note = `The next request was transcribed from a voice call.${understood ? ` The voice model understood it as: ${oneLine(understood, 2000)}` : ""}`;
    const remark: Input = { type: "remark", id: id + PARAPHRASE, actor: BOT, text: note, files: [], person: false };
    try {
      await this.#inOrder(() =>
        this.deps.startRun({
          id,
          by: { person: speaker.id },
          job: { type: "message", text, files: [] },
          where: this.session,
          aloud: true,
          before: () => [remark],
        }),
      );
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      await this.notice(`⚠ ${error.message}`);
      return `Refused: ${unescapeMarkdown(error.message)}`;
    }
    this.#jobs.add(id);
    return this.state.active?.cards.some(isOpen)
      ? "Handed over. It decides nothing: a card is still waiting in the thread for a click. Say so."
      : "Started in the thread. Say so in a few words; the result comes later.";
  }

  /** Stops the runs that have begun, and those that this person has queued. Resolves with whether there were any. */
  stop(actor: Actor): Promise<boolean> {
    return this.#inOrder(async () => {
      const runs = unfinishedRuns(this.state).filter((run) => run.startedAt || run.requester.id === actor.id);
      // The queued ones go first, so that none starts in between.
      for (const run of runs.reverse()) await stopRun(this.deps.inbox, this.session, run, actor);
      return runs.length > 0;
    });
  }

  /** The cards and results that have not been told of yet. */
  news(mayReadOut: () => boolean): Cue[] {
    const cues: Cue[] = [];
    const isNew = (id: string) => !this.#told.has(id) && this.#told.add(id);
    for (const run of this.state.runs) {
      if (![run.input, ...run.joined].some((job) => this.#jobs.has(job) && belongsTo(run, job))) continue;
      const to = run.requester;
      if (run.end && isNew(run.id)) cues.push({ to, prompt: () => (mayReadOut() ? resultOf(run) : resultUnread) });
      for (const card of run.cards.filter((each) => isOpen(each) && isNew(each.id))) {
        const prompt = () => (mayReadOut() ? cardWaits(card) : cardWaitsUnread);
        cues.push({ to, prompt, isStale: () => !isOpen(this.state.cards.get(card.id)) });
      }
    }
    return cues;
  }

  #inOrder<T>(work: () => Promise<T>): Promise<T> {
    const attempt = async () => {
      if (!(await this.refresh())) throw new Refusal("The thread has been removed.");
      return work();
    };
    const delayAfter = (error: unknown, failures: number) =>
      error instanceof Refusal || failures >= WRITE_TRIES ? undefined : backoff(failures, 250, 2000);
    return this.#mutex.run(() => retry(attempt, delayAfter));
  }
}
