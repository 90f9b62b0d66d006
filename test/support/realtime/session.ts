import type { WebSocket } from "ws";
import { bytesOf, loudness, speech } from "../speech.ts";

const LOUD = 500;
const FRAME_MS = 20;
const SPEECH_STARTS_MS = 60;
const SPEECH_ENDS_MS = 500;
/** An answer is sent in pieces of 200 ms, many times faster than it plays. */
const PIECE_BYTES = 200 * 48;
const PIECE_EVERY_MS = 5;

/** What the model has been given since it last answered. */
export interface Turn {
  heard: string[];
  texts: string[];
  results: string[];
  instructions: string;
  tools: string[];
}

export interface Reply {
  say?: string;
  /** 24 kHz, in place of the synthesised words. */
  audio?: Int16Array;
  call?: { name: string; args?: unknown };
  /** The answer stays open after its audio, until it is cancelled or spoken over. */
  endless?: boolean;
}

export interface Tokens {
  text: number;
  audio: number;
}

export interface Answer {
  id: string;
  turn: Turn;
  reply: Reply;
  sentMs: number;
  state: "open" | "complete" | "cancelled";
  /** Where the client said that people stopped hearing it. */
  truncatedAtMs?: number;
  /** What it is billed for. `cached` is the part of `input` that an earlier answer had as well. */
  input: Tokens;
  cached: Tokens;
  output: Tokens;
}

/** What a provider's sessions share, and what a test reads. */
export interface Script {
  nextTranscript(): string;
  reply(turn: Turn): Reply;
  answers: Answer[];
  utterances: { text: string; ms: number }[];
  /** What the real provider would have refused. A test expects none. */
  refusals: string[];
  reportsUsage: boolean;
  onAudio?(samples: Int16Array): void;
}

const tokensIn = (text: string) => Math.ceil(text.length / 4);
let ids = 0;
export const newId = (kind: string) => `${kind}_${++ids}`;

/** One connection, apart from its wire format: it finds speech by its energy, and speaks the script's replies. */
export abstract class Session {
  /** Every message but audio. */
  readonly received: unknown[] = [];
  instructions = "";
  tools: string[] = [];
  protected active?: Answer;
  protected isSpeaking = false;
  protected audioMs = 0;
  #turn = { heard: [] as string[], texts: [] as string[], results: [] as string[] };
  #context: Tokens = { text: 0, audio: 0 };
  #cached: Tokens = { text: 0, audio: 0 };
  #unframed = Buffer.alloc(0);
  /** How long the sound has been otherwise than `isSpeaking` says. */
  #contraryMs = 0;
  #speechStartMs = 0;
  #sending?: NodeJS.Timeout;

  constructor(
    readonly socket: WebSocket,
    protected readonly script: Script,
    private readonly inputRate: number,
  ) {
    socket.on("message", (data) => {
      const text = String(data);
      const message = JSON.parse(text);
      if (!/^\{"(type":"input_audio_buffer.append|realtimeInput":\{"audio)/.test(text)) this.received.push(message);
      this.receive(message);
    });
    socket.on("close", () => clearTimeout(this.#sending));
  }

  get isOpen(): boolean {
    return this.socket.readyState === this.socket.OPEN;
  }

  protected abstract receive(message: unknown): void;
  protected abstract speechStarted(atMs: number): void;
  protected abstract speechStopped(text: string, ms: number): void;
  protected abstract sendSpeech(answer: Answer, pcm: Buffer, words: string): void;
  protected abstract sendCall(answer: Answer, name: string, args: unknown): void;
  protected abstract sendEnd(answer: Answer): void;

  protected note(kind: "texts" | "results", text: string): void {
    this.#turn[kind].push(text);
    this.#context.text += tokensIn(text);
  }

  protected listen(base64: string): void {
    const frameBytes = (this.inputRate * FRAME_MS * 2) / 1000;
    this.#unframed = Buffer.concat([this.#unframed, Buffer.from(base64, "base64")]);
    for (; this.#unframed.length >= frameBytes; this.#unframed = this.#unframed.subarray(frameBytes)) {
      const frame = new Int16Array(Uint8Array.from(this.#unframed.subarray(0, frameBytes)).buffer);
      this.script.onAudio?.(frame);
      this.audioMs += FRAME_MS;
      this.#contraryMs = loudness(frame) > LOUD === this.isSpeaking ? 0 : this.#contraryMs + FRAME_MS;
      if (this.#contraryMs < (this.isSpeaking ? SPEECH_ENDS_MS : SPEECH_STARTS_MS)) continue;
      const atMs = this.audioMs - this.#contraryMs;
      this.#contraryMs = 0;
      this.isSpeaking = !this.isSpeaking;
      if (this.isSpeaking) {
        this.#speechStartMs = atMs;
        this.speechStarted(atMs);
      } else this.#endUtterance(atMs - this.#speechStartMs);
    }
  }

  #endUtterance(ms: number): void {
    const text = this.script.nextTranscript();
    this.script.utterances.push({ text, ms });
    this.#turn.heard.push(text);
    this.#context.audio += Math.ceil(ms / 100);
    this.speechStopped(text, ms);
  }

  protected beginAnswer(): Answer {
    const turn = { ...this.#turn, instructions: this.instructions, tools: this.tools };
    this.#turn = { heard: [], texts: [], results: [] };
    const reply = this.script.reply(turn);
    const input = { ...this.#context, text: this.#context.text + tokensIn(this.instructions) };
    const output = { text: tokensIn(JSON.stringify(reply.call ?? reply.say ?? "")), audio: 0 };
    const answer: Answer = {
      id: newId("resp"),
      turn,
      reply,
      sentMs: 0,
      state: "open",
      input,
      cached: this.#cached,
      output,
    };
    this.#cached = input;
    this.active = answer;
    this.script.answers.push(answer);
    const pcm = bytesOf(reply.audio ?? (reply.say ? speech(reply.say) : new Int16Array()));
    const words = reply.say?.match(/\S+\s*/g) ?? [];
    const wordsBefore = (byte: number) => Math.ceil((words.length * byte) / pcm.length);
    const sendFrom = (at: number) => {
      if (at < pcm.length) {
        const piece = pcm.subarray(at, at + PIECE_BYTES);
        answer.sentMs += piece.length / 48;
        output.audio = Math.ceil(answer.sentMs / 50);
        this.sendSpeech(answer, piece, words.slice(wordsBefore(at), wordsBefore(at + piece.length)).join(""));
        this.#sending = setTimeout(sendFrom, PIECE_EVERY_MS, at + PIECE_BYTES);
      } else if (!reply.endless) {
        if (reply.call) this.sendCall(answer, reply.call.name, reply.call.args ?? {});
        this.endAnswer("complete");
      }
    };
    this.#sending = setTimeout(sendFrom, 0, 0);
    return answer;
  }

  protected endAnswer(state: "complete" | "cancelled"): void {
    const answer = this.active;
    if (!answer) return;
    clearTimeout(this.#sending);
    this.active = undefined;
    answer.state = state;
    this.#context = { text: this.#context.text + answer.output.text, audio: this.#context.audio + answer.output.audio };
    this.sendEnd(answer);
  }
}
