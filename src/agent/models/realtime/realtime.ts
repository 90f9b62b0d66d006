import type { Usage } from "../../messages.ts";
import type { Model, ToolSpec } from "../model.ts";

/** Audio passes this port as mono 16-bit little-endian samples at this rate, in both directions. */
export const SAMPLE_RATE = 24_000;
export const BYTES_PER_MS = (SAMPLE_RATE * 2) / 1000;

/** An `utterance` is one stretch of a person's speech, and an `answer` one response of the model. Both are ids. */
export type RealtimeEvent =
  /** Gemini says this only when the speech cuts off an answer, or with its first words. */
  | { type: "speech-started"; utterance: string }
  /** Once for each utterance. The text is empty if no words were made out. */
  | { type: "heard"; utterance: string; text: string }
  /** It comes faster than it plays. */
  | { type: "audio"; answer: string; pcm: Buffer }
  /** The next piece of the words of that audio. */
  | { type: "said"; answer: string; delta: string }
  /** `input` is undefined if the model wrote no JSON. */
  | { type: "tool-call"; answer: string; call: string; name: string; input: unknown }
  /** No more will come of this answer, though its audio may still be playing. */
  | { type: "answer-ended"; answer: string; outcome: "complete" | "cancelled" | "failed" }
  /** The provider refused something, and the connection goes on. */
  | { type: "problem"; message: string }
  /** The last event, unless `close` was called first. Connecting again is of no use if it is `permanent`. */
  | { type: "closed"; message: string; permanent: boolean };

export interface RealtimeOptions {
  /** A new connection knows nothing, so after a drop these should also hold what has been said. */
  instructions: string;
  tools: readonly ToolSpec[];
  /** Each `heard` must be followed by `respond` or `pass`. */
  onEvent(event: RealtimeEvent): void;
  /** Gives up connecting. */
  signal?: AbortSignal;
}

/** No method throws, and on a closed connection those that send do nothing. */
export interface RealtimeConnection {
  /** The provider finds the end of speech by the silence after it, so send at least a second of that too. */
  sendAudio(pcm: Buffer): void;
  /** Adds text to the conversation, such as who is speaking or a run's result. It starts no answer. */
  addText(text: string): void;
  /** It starts no answer by itself, except on Gemini, so follow it with `respond`. */
  sendToolResult(call: string, output: string): void;
  /** Has the model answer what it has heard and been told. If an answer is under way, this one follows it. */
  respond(): void;
  /** What was heard needs no answer. Where a provider answers unasked, that answer is dropped, with its tool calls. */
  pass(): void;
  /** Ends an answer, of which people heard only `heardMs`. No more of its audio or words follow. */
  interrupt(answer: string, heardMs: number): void;
  /** What has been used since the last take, for the ledger. Take once more after the connection has closed. */
  takeUsage(): { usage: Usage; estimated: boolean };
  /** What to reserve for the next `ms`. It grows with the conversation, which each answer is charged for again. */
  worstUsage(ms: number): Usage;
  close(): void;
}

/** Its `price` is always known, and its `call` only refuses. */
export interface RealtimeModel extends Model {
  /** What to reserve for the first `ms` of a connection, before it is opened. */
  worstUsage(ms: number, options: Pick<RealtimeOptions, "instructions" | "tools">): Usage;
  /** Resolves once the provider has accepted the set-up. It makes one attempt, and rejects with a `RealtimeError`. */
  connect(options: RealtimeOptions): Promise<RealtimeConnection>;
}

/** Its message is plain words for the thread, with the fix where there is one, and holds no key. */
export class RealtimeError extends Error {
  override name = "RealtimeError";
  constructor(
    message: string,
    readonly permanent: boolean,
  ) {
    super(message);
  }
}
