import type { Usage } from "../../messages.ts";
import { estimateTokens, tokensIn } from "../estimate.ts";
import type { ProtocolEvent } from "./protocol.ts";
import { BYTES_PER_MS, type RealtimeOptions } from "./realtime.ts";

/** The highest of the providers' rates, which lie between 7 and 32. Only reservations and estimates use it. */
const AUDIO_TOKENS_PER_MS = 32 / 1000;
const TEXT_TOKENS_PER_MS = 5 / 1000;
/** A brisk conversation. Each answer is charged for all that came before it. */
const MS_PER_ANSWER = 10_000;

/** What a model's price counts. */
export interface Units {
  /** The time that it is connected, and texts sent to it, in place of tokens. */
  byTime: boolean;
  /** What a second model, which makes the transcripts, is charged by. */
  transcription?: "tokens" | "time";
  contextWindow: number;
}

const nothing = (): Usage => ({ input: 0, cachedInput: 0, cacheWrite: 0, output: 0 });

/** Adds two records of counts, however deep. */
function added<T extends object>(one: T, other: T): T {
  const sum: Record<string, unknown> = { ...(one as object) };
  for (const [key, value] of Object.entries(other)) {
    const before = sum[key];
    sum[key] = typeof value === "number" ? Number(before ?? 0) + value : added(Object(before), value);
  }
  return sum as T;
}

/** Counts what one connection uses. What a provider fails to report is estimated, so that nothing reads as free. */
export class UsageCount {
  #used = nothing();
  #isEstimated = false;
  /** The tokens of the conversation so far, as last reported and as estimated since. */
  #context: { text: number; audio: number };
  /** The length of an answer, and of utterances, for which no usage has been reported. */
  #unreportedAnswerMs?: number;
  #unreportedSpeechMs = 0;
  #hasAnswerEnded = false;
  #countedUntil?: number;

  constructor(
    private readonly units: Units,
    { instructions, tools }: Pick<RealtimeOptions, "instructions" | "tools">,
  ) {
    this.#context = { text: estimateTokens({ system: instructions, tools, messages: [] }), audio: 0 };
  }

  receive(event: ProtocolEvent): void {
    if (event.type === "ready") this.#countedUntil ??= Date.now();
    if (this.units.byTime) return;
    switch (event.type) {
      case "speech-stopped":
        this.#context.audio += Math.ceil(event.ms * AUDIO_TOKENS_PER_MS);
        this.#unreportedSpeechMs += event.ms;
        break;
      case "transcription-usage":
        if (!event.usage[this.units.transcription === "time" ? "seconds" : "input"]) break;
        if (this.units.transcription) this.#add({ ...nothing(), transcription: event.usage }, false);
        this.#unreportedSpeechMs = 0;
        break;
      case "heard":
        this.#estimateSpeech();
        break;
      case "answer-started":
        // Gemini reports once for a turn, which a tool call divides into several answers.
        if (this.#hasAnswerEnded && this.#unreportedAnswerMs) this.#estimateAnswer();
        this.#unreportedAnswerMs ??= 0;
        this.#hasAnswerEnded = false;
        break;
      case "audio":
        this.#unreportedAnswerMs = (this.#unreportedAnswerMs ?? 0) + event.pcm.length / BYTES_PER_MS;
        break;
      case "answer-ended":
        this.#hasAnswerEnded = true;
        break;
      case "answer-usage":
        this.#addAnswer(event.usage, event.estimated);
    }
  }

  sentText(text: string, isMessage: boolean): void {
    this.#context.text += tokensIn(text);
    if (this.units.byTime && isMessage) this.#add({ ...nothing(), messages: 1 }, false);
  }

  #add(usage: Usage, estimated: boolean): void {
    this.#used = added(this.#used, usage);
    this.#isEstimated ||= estimated;
  }

  #addAnswer(usage: Usage, estimated: boolean): void {
    this.#add(usage, estimated);
    this.#unreportedAnswerMs = undefined;
    const audio = Object.values(usage.audio ?? {}).reduce((sum, tokens) => sum + tokens, 0);
    this.#context = { text: usage.input + usage.cachedInput + usage.output - audio, audio };
  }

  #estimateAnswer(): void {
    if (this.#unreportedAnswerMs !== undefined) this.#addAnswer(this.#answers(1, 0, this.#unreportedAnswerMs), true);
  }

  #estimateSpeech(): void {
    if (this.units.transcription && this.#unreportedSpeechMs)
      this.#add(this.#transcribed(this.#unreportedSpeechMs), true);
    this.#unreportedSpeechMs = 0;
  }

  #answers(count: number, heardMs: number, spokenMs: number): Usage {
    const { text } = this.#context;
    const room = Math.max(0, this.units.contextWindow - text);
    const heard = Math.min(room, this.#context.audio + Math.ceil(heardMs * AUDIO_TOKENS_PER_MS));
    const audio = { input: count * heard, cachedInput: 0, output: Math.ceil(spokenMs * AUDIO_TOKENS_PER_MS) };
    const output = audio.output + Math.ceil(spokenMs * TEXT_TOKENS_PER_MS);
    return { ...nothing(), input: count * text + audio.input, output, audio };
  }

  #transcribed(ms: number): Usage {
    const [input, output] = [Math.ceil(ms * AUDIO_TOKENS_PER_MS), Math.ceil(ms * TEXT_TOKENS_PER_MS)];
    return { ...nothing(), transcription: { input, output, seconds: ms / 1000 } };
  }

  #countTime(): void {
    if (!this.units.byTime || this.#countedUntil === undefined) return;
    const now = Math.max(Date.now(), this.#countedUntil);
    this.#add({ ...nothing(), seconds: (now - this.#countedUntil) / 1000 }, false);
    this.#countedUntil = now;
  }

  close(): void {
    this.#countTime();
    this.#countedUntil = undefined;
    this.#estimateAnswer();
    this.#estimateSpeech();
  }

  take(): { usage: Usage; estimated: boolean } {
    this.#countTime();
    const taken = { usage: this.#used, estimated: this.#isEstimated };
    this.#used = nothing();
    this.#isEstimated = false;
    return taken;
  }

  worst(ms: number): Usage {
    const count = Math.ceil(ms / MS_PER_ANSWER);
    if (this.units.byTime) return { ...nothing(), seconds: ms / 1000, messages: 2 * count };
    const answers = this.#answers(count, ms, ms);
    return this.units.transcription ? added(answers, this.#transcribed(ms)) : answers;
  }
}
