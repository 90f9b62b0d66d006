import type { Protocol, ProtocolEvent } from "./protocol.ts";
import type { RealtimeEvent } from "./realtime.ts";

/** How long an utterance waits for its transcript, which some providers leave out when they made out no words. */
const TRANSCRIPT_MS = 10_000;
/** How long an answer that is due keeps the next one from being asked for. */
const DUE_MS = 5000;
/** Of the texts that wait for Gemini's next answer, older ones than these are dropped. */
const WAITING_TEXTS = 20;
const NOT_RUN = "Not run. Say nothing, and wait until you are spoken to.";

type AnswerEvent = Extract<RealtimeEvent, { answer: string }>;
/** A held answer was begun by the provider, and waits for `respond` or `pass`. */
type Fate = "shown" | "held" | "dropped";

interface Answer {
  id: string;
  fate: Fate;
  held: AnswerEvent[];
  /** It was dropped after it had begun to be shown, so its end is still reported. */
  wasShown?: true;
}

/** Decides when the model answers, so that all providers behave as the port says, whatever control they offer. */
export class Turns {
  /** The utterances that have no transcript yet, with their timers. */
  readonly #unheard = new Map<string, NodeJS.Timeout | undefined>();
  #latestUtterance = "";
  /** A `heard` waits for `respond` or `pass`. */
  #isUndecided = false;
  /** The answer that the provider is making, and one that it may have finished while it was held. */
  #active?: Answer;
  #held?: Answer;
  /** The fate of the provider's next answer, where that is settled before it begins. */
  #next?: Fate;
  #due?: NodeJS.Timeout;
  #isWanted = false;
  /** A tool's result has made the model go on, which the next `respond` must not ask for again. */
  #hasResumed = false;
  #texts: string[] = [];

  constructor(
    private readonly protocol: Protocol,
    private readonly onEvent: (event: RealtimeEvent) => void,
  ) {}

  get isIdle(): boolean {
    return !this.#active && !this.#due && !this.#isSpeaking;
  }

  get #isSpeaking(): boolean {
    return this.#unheard.has(this.#latestUtterance);
  }

  receive(event: ProtocolEvent): void {
    switch (event.type) {
      case "speech-started":
        this.#latestUtterance = event.utterance;
        this.#unheard.set(event.utterance, undefined);
        this.#next = undefined;
        this.onEvent(event);
        break;
      case "speech-stopped": {
        const { utterance } = event;
        if (!this.#unheard.has(utterance)) break;
        clearTimeout(this.#unheard.get(utterance));
        const giveUp = () => this.receive({ type: "heard", utterance, text: "" });
        this.#unheard.set(utterance, setTimeout(giveUp, TRANSCRIPT_MS));
        break;
      }
      case "heard":
        this.#heard(event);
        break;
      case "answer-started":
        this.#start(event.answer);
        break;
      case "audio":
      case "said":
      case "tool-call":
      case "answer-ended":
        this.#answering(event);
    }
    this.#advance();
  }

  #heard(event: Extract<RealtimeEvent, { type: "heard" }>): void {
    clearTimeout(this.#unheard.get(event.utterance));
    if (!this.#unheard.delete(event.utterance)) return;
    this.#isUndecided = this.protocol.answersUnasked;
    this.onEvent(event);
  }

  #start(id: string): void {
    const settled = this.#isSpeaking ? undefined : this.#next;
    const answer: Answer = { id, fate: this.protocol.answersUnasked ? "held" : "shown", held: [] };
    this.#next = undefined;
    this.#hasResumed = false;
    this.#clearDue();
    if (this.#held) this.#settle(this.#held, "dropped");
    this.#active = answer;
    if (!this.protocol.answersUnasked) return;
    this.#held = answer;
    if (settled) this.#settle(answer, settled);
  }

  #answering(event: AnswerEvent): void {
    const answer = this.#active;
    if (answer?.id !== event.answer) return;
    if (event.type === "answer-ended") this.#active = undefined;
    this.#deliver(answer, event);
    if (answer.fate === "held" && event.type === "answer-ended" && event.outcome === "cancelled") {
      this.#settle(answer, "dropped");
    }
  }

  #deliver(answer: Answer, event: AnswerEvent): void {
    if (answer.fate === "held") answer.held.push(event);
    else if (answer.fate === "shown") this.onEvent(event);
    else if (event.type === "tool-call") this.#sendResult(event.call, NOT_RUN, "dropped");
    else if (event.type === "answer-ended" && answer.wasShown) this.onEvent({ ...event, outcome: "cancelled" });
  }

  #settle(answer: Answer, fate: Fate): void {
    if (this.#held === answer) this.#held = undefined;
    answer.fate = fate;
    if (fate === "dropped" && this.#active === answer) this.protocol.cancel?.(answer.id);
    for (const event of answer.held.splice(0)) this.#deliver(answer, event);
  }

  #decide(fate: Fate): void {
    this.#isUndecided = false;
    // The provider answers all that was said at once, so the last utterance decides.
    if (this.#isSpeaking) return;
    if (this.#held) this.#settle(this.#held, fate);
    else this.#expect(fate);
  }

  #expect(fate: Fate): void {
    this.#next = fate;
    this.#clearDue();
    this.#due = setTimeout(() => {
      this.#clearDue();
      this.#advance();
    }, DUE_MS);
  }

  #clearDue(): void {
    clearTimeout(this.#due);
    this.#due = undefined;
  }

  /** A provider refuses a request for an answer while it makes one, and some also while a person speaks. */
  #advance(): void {
    if (!this.#isWanted || !this.isIdle || this.#isUndecided) return;
    this.#isWanted = false;
    this.#expect("shown");
    if (this.protocol.requestAnswer) this.protocol.requestAnswer();
    else this.protocol.sendText(this.#texts.splice(0).join("\n\n") || "Go on.");
  }

  #sendResult(call: string, output: string, fate: Fate): void {
    if (this.protocol.answersEachInput) this.#expect(fate);
    this.protocol.sendToolResult(call, output);
  }

  addText(text: string): void {
    if (this.protocol.answersEachInput) this.#texts = [...this.#texts, text].slice(-WAITING_TEXTS);
    else this.protocol.sendText(text);
  }

  sendToolResult(call: string, output: string): void {
    this.#sendResult(call, [output, ...this.#texts.splice(0)].join("\n\n"), "shown");
    this.#hasResumed = this.protocol.answersEachInput;
  }

  respond(): void {
    if (this.#isUndecided) this.#decide("shown");
    else if (!this.#hasResumed || this.#texts.length) this.#isWanted = true;
    this.#hasResumed = false;
    this.#advance();
  }

  pass(): void {
    if (this.#isUndecided) this.#decide("dropped");
    this.#advance();
  }

  interrupt(id: string, heardMs: number): void {
    const answer = this.#active;
    if (answer?.id === id && answer.fate === "shown") {
      answer.wasShown = true;
      this.#settle(answer, "dropped");
    }
    this.protocol.truncate?.(id, heardMs);
  }

  close(): void {
    this.#isWanted = false;
    this.#clearDue();
    for (const timer of this.#unheard.values()) clearTimeout(timer);
  }
}
