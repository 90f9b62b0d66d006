import type { Actor } from "../agent/log/inputs.ts";
import type { RealtimeConnection, RealtimeEvent } from "../agent/models/realtime/realtime.ts";
import type { RoomConnection } from "../channels/audio.ts";
import { msOf, toSamples } from "./pcm.ts";
import { answerTo } from "./prompts.ts";
import { heardPart } from "./words.ts";

/** A provider that sends nothing of an answer for so long has hung. */
const STALL_MS = 30_000;
const MOST_TRIES = 5;
const NOT_ASKED = "Not done: you may only do this in direct answer to what a person has just said.";

/** What a person said to the bot. */
export interface Request {
  id: string;
  speaker: Actor;
  text: string;
}

/** A reason to speak. Only an answer to a `request` may call tools, and they act for its speaker. */
export interface Cue {
  request?: Request;
  /** Whom the words are for. */
  to?: Actor;
  /** Text to tell the model first. */
  prompt?(): string;
  /** Asked when its time has come. */
  isStale?(): boolean;
  /** It has been spoken, or never will be. */
  done?(): void;
  tries?: number;
}

interface Answer {
  cue: Cue;
  /** Unknown until its first event. */
  id?: string;
  words: string;
  soundMs: number;
  playing: boolean;
  ended: boolean;
  /** Somebody spoke before its first event. */
  overtaken: boolean;
  calledTools: boolean;
}

export type AnswerEvent = Extract<RealtimeEvent, { answer: string }>;

interface AnswersDeps {
  room: Pick<RoomConnection, "play" | "clear">;
  /** Nobody is speaking, and an answer is paid for. */
  maySpeak(): boolean;
  redact(text: string): string;
  /** Never rejects. */
  callTool(name: string, input: unknown, request: Request): Promise<string>;
  /** What people heard of an answer. */
  spoke(text: string, to: Actor | undefined, interrupted: boolean): void;
  /** The provider has finished an answer, and may have charged for it. */
  ended(failed: boolean): void;
  stalled(): void;
  /** A request has been given up without any answer. */
  missed(): void;
}

/** Has the model speak, one answer at a time, so that each sound and each tool call has a known cause. */
export class Answers {
  #connection: RealtimeConnection | undefined;
  #cues: Cue[] = [];
  #current: Answer | undefined;
  /** Answers whose further events are dropped. */
  readonly #over = new Set<string>();
  /** Tool results, which go out with the next cue. */
  #results: [call: string, output: string][] = [];
  #toolsAtWork = 0;
  /** The request that the model has heard last, and would answer without being told which. */
  #lastHeard: string | undefined;
  #stall: NodeJS.Timeout | undefined;

  constructor(private readonly deps: AnswersDeps) {}

  /** Whether this person has said something to the bot that it has not begun to answer. */
  owes(user: string): boolean {
    return this.#owedTo(user) !== undefined;
  }

  /** What a person says after a pause, and before any answer, belongs to the same request. */
  ask(request: Request): void {
    const earlier = this.#owedTo(request.speaker.id);
    this.#lastHeard = request.id;
    if (earlier?.request) earlier.request = { ...request, text: `${earlier.request.text} ${request.text}` };
    else this.#cues.splice(this.#cues.findLastIndex((cue) => cue.request) + 1, 0, { request, to: request.speaker });
    this.next();
  }

  /** What was just heard needs no answer. */
  pass(): void {
    this.#lastHeard = undefined;
    this.#connection?.pass();
  }

  /** The same prompt waits only once, as when several people come in who are to be greeted. */
  tell(cue: Cue): void {
    if (!this.#cues.some(({ prompt }) => prompt === cue.prompt)) this.#cues.push(cue);
    this.next();
  }

  /** Drops the cues that `isDropped` picks, with their right to call tools. */
  drop(isDropped: (cue: Cue) => boolean): void {
    for (const cue of this.#cues.filter(isDropped)) cue.done?.();
    this.#cues = this.#cues.filter((cue) => !isDropped(cue));
    const answer = this.#current;
    if (answer && isDropped(answer.cue)) answer.cue = { to: answer.cue.to, done: answer.cue.done, isStale: () => true };
  }

  next(): void {
    const connection = this.#connection;
    while (connection && this.#cues.length && !this.#current && !this.#toolsAtWork && this.deps.maySpeak()) {
      const cue = this.#cues.shift() ?? {};
      if (cue.isStale?.()) {
        cue.done?.();
        continue;
      }
      this.#current = {
        cue,
        words: "",
        soundMs: 0,
        playing: false,
        ended: false,
        overtaken: false,
        calledTools: false,
      };
      const { request } = cue;
      const isLastHeard = request !== undefined && request.id === this.#lastHeard;
      if (!isLastHeard) connection.pass();
      this.#lastHeard = undefined;
      for (const [call, output] of this.#results.splice(0)) connection.sendToolResult(call, output);
      const prompt = request ? !isLastHeard && answerTo(request.speaker, request.text) : cue.prompt?.();
      if (prompt) connection.addText(prompt);
      this.#watchForStall();
      connection.respond();
    }
  }

  /** Somebody speaks, so the bot falls silent. */
  interrupt(): void {
    const answer = this.#current;
    if (!answer) return;
    if (answer.id === undefined) {
      answer.overtaken = true;
      return;
    }
    const heardMs = Math.max(0, Math.round(answer.soundMs - (answer.playing ? this.deps.room.clear() : 0)));
    this.#connection?.interrupt(answer.id, heardMs);
    const words = heardPart(this.deps.redact(answer.words), heardMs, answer.soundMs, answer.ended);
    if (words) this.deps.spoke(words, answer.cue.to, true);
    this.#finish(answer, heardMs === 0);
  }

  drained(): void {
    const answer = this.#current;
    if (!answer) return;
    answer.playing = false;
    this.#finishIfSpoken(answer);
  }

  receive(event: AnswerEvent): void {
    const answer = this.#answerOf(event.answer);
    if (answer) this.#watchForStall();
    if (event.type === "tool-call") this.#callTool(event, answer);
    if (event.type === "answer-ended") this.deps.ended(event.outcome === "failed");
    if (!answer) return;
    if (event.type === "said") answer.words += event.delta;
    if (event.type === "audio" && event.pcm.length > 1) {
      const pcm = toSamples(event.pcm);
      answer.soundMs += msOf(pcm);
      answer.playing = true;
      this.deps.room.play(pcm);
    }
    if (event.type !== "answer-ended") return;
    clearTimeout(this.#stall);
    // A provider cancels an answer when it hears speech, which it may do before we have.
    if (event.outcome === "cancelled") this.interrupt();
    else {
      answer.ended = true;
      this.#finishIfSpoken(answer);
    }
  }

  /** Without a connection, what has arrived is still played, and an answer that had not begun waits for the next. */
  use(connection: RealtimeConnection | undefined): void {
    const answer = this.#current;
    this.#connection = undefined;
    clearTimeout(this.#stall);
    if (answer?.playing) answer.ended = true;
    else if (answer?.id !== undefined) this.interrupt();
    else if (answer) this.#finish(answer, true);
    this.#results = [];
    this.#lastHeard = undefined;
    this.#over.clear();
    this.#connection = connection;
    this.next();
  }

  #owedTo(user: string): Cue | undefined {
    const cues = this.#current?.overtaken ? [this.#current.cue, ...this.#cues] : this.#cues;
    return cues.find(({ request }) => request?.speaker.id === user);
  }

  /** The current answer, if the event is one of its. An answer that nobody waits for is cut off. */
  #answerOf(id: string): Answer | undefined {
    const answer = this.#current;
    if (this.#over.has(id)) return undefined;
    if (answer) answer.id ??= id;
    if (answer?.id === id) {
      if (!answer.overtaken) return answer;
      this.interrupt();
    } else {
      this.#over.add(id);
      this.#connection?.interrupt(id, 0);
    }
    return undefined;
  }

  #callTool({ call, name, input }: Extract<AnswerEvent, { type: "tool-call" }>, answer: Answer | undefined): void {
    const connection = this.#connection;
    const request = answer?.cue.request;
    if (!answer || !request) {
      this.#results.push([call, NOT_ASKED]);
      return;
    }
    if (!answer.calledTools) this.#cues.unshift({ to: request.speaker, isStale: () => !this.#results.length });
    answer.calledTools = true;
    this.#toolsAtWork++;
    void this.deps.callTool(name, input, request).then((output) => {
      if (connection === this.#connection) this.#results.push([call, output]);
      this.#toolsAtWork--;
      this.next();
    });
  }

  #finishIfSpoken(answer: Answer): void {
    if (!answer.ended || answer.playing) return;
    if (answer.soundMs && answer.words.trim()) this.deps.spoke(answer.words.trim(), answer.cue.to, false);
    this.#finish(answer, false);
  }

  /** A cue whose answer nobody heard anything of, and which did nothing, is tried again a few times. */
  #finish({ id, cue, calledTools }: Answer, unheard: boolean): void {
    clearTimeout(this.#stall);
    if (id !== undefined) this.#over.add(id);
    this.#current = undefined;
    cue.tries = (cue.tries ?? 0) + 1;
    const isOwed = unheard && !calledTools;
    if (isOwed && cue.tries < MOST_TRIES) this.#cues.unshift(cue);
    else if (isOwed && cue.request) this.deps.missed();
    else cue.done?.();
    this.next();
  }

  #watchForStall(): void {
    clearTimeout(this.#stall);
    this.#stall = setTimeout(this.deps.stalled, STALL_MS);
  }
}
