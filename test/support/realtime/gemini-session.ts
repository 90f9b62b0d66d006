import type { WebSocket } from "ws";
import { z } from "zod";
import { type Answer, newId, type Script, Session, type Tokens } from "./session.ts";

const { strictObject: object, literal, string } = z;
/** Gemini's `Schema` is a subset of OpenAPI's, and any other key is an error. */
const Schema: z.ZodType = z.lazy(() =>
  object({
    type: string(),
    description: string(),
    format: string(),
    nullable: z.boolean(),
    enum: z.array(string()),
    properties: z.record(string(), Schema).refine((all) => Object.keys(all).length > 0),
    required: z.array(string()),
    items: Schema,
    anyOf: z.array(Schema),
    minLength: z.number(),
    maxLength: z.number(),
  }).partial(),
);
const Declaration = object({ name: string(), description: string(), parameters: Schema.optional() });
const Setup = object({
  model: string().startsWith("models/"),
  generationConfig: object({
    responseModalities: z.tuple([literal("AUDIO")]),
    maxOutputTokens: z.int().optional(),
    speechConfig: object({ voiceConfig: object({ prebuiltVoiceConfig: object({ voiceName: string() }) }) }).optional(),
  }),
  systemInstruction: object({ parts: z.tuple([object({ text: string() })]) }),
  tools: z.tuple([object({ functionDeclarations: z.array(Declaration).min(1) })]).optional(),
  inputAudioTranscription: object({}),
  outputAudioTranscription: object({}),
  contextWindowCompression: object({ slidingWindow: object({}) }).optional(),
});
const Result = object({ id: string(), name: string(), response: object({ output: string() }) });
/** `clientContent` is left out, since some models refuse it. */
const AfterSetup = z.union([
  object({ realtimeInput: object({ audio: object({ mimeType: literal("audio/pcm;rate=16000"), data: z.base64() }) }) }),
  object({ realtimeInput: object({ text: string().min(1) }) }),
  object({ toolResponse: object({ functionResponses: z.array(Result) }) }),
]);

/** The provider's side of Gemini Live. It sends binary frames, and refuses by closing the socket. */
export class GeminiSession extends Session {
  #isSetUp = false;
  #call?: string;
  /** Gemini assumes that its audio is played in real time, and keeps its turn open until then. */
  #playing?: { timer: NodeJS.Timeout; answer: Answer };

  constructor(socket: WebSocket, script: Script) {
    super(socket, script, 16_000);
    socket.on("close", () => clearTimeout(this.#playing?.timer));
  }

  send(message: object): void {
    this.socket.send(Buffer.from(JSON.stringify(message)));
  }

  #refuse(why: string): void {
    this.script.refusals.push(why);
    this.socket.close(1007, "Request contains an invalid argument.");
  }

  protected receive(message: unknown): void {
    if (!this.#isSetUp) {
      this.#setUp(message);
      return;
    }
    const { data, error } = AfterSetup.safeParse(message);
    if (!data) this.#refuse(z.prettifyError(error));
    else if ("toolResponse" in data) {
      for (const { id, response } of data.toolResponse.functionResponses) {
        if (id !== this.#call) continue;
        this.#call = undefined;
        this.note("results", response.output);
        this.beginAnswer();
      }
    } else if ("audio" in data.realtimeInput) this.listen(data.realtimeInput.audio.data);
    else {
      this.speechStarted();
      this.note("texts", data.realtimeInput.text);
      this.beginAnswer();
    }
  }

  #setUp(message: unknown): void {
    const { data, error } = object({ setup: Setup }).safeParse(message);
    if (!data) {
      this.#refuse(z.prettifyError(error));
      return;
    }
    this.#isSetUp = true;
    this.instructions = data.setup.systemInstruction.parts[0].text;
    this.tools = data.setup.tools?.[0].functionDeclarations.map(({ name }) => name) ?? [];
    this.send({ setupComplete: {} });
  }

  protected speechStarted(): void {
    if (this.#call) this.send({ toolCallCancellation: { ids: [this.#call] } });
    this.#call = undefined;
    if (this.active || this.#playing) this.send({ serverContent: { interrupted: true } });
    if (this.#playing) this.#completeTurn(this.#playing.answer);
    this.endAnswer("cancelled");
  }

  protected speechStopped(transcript: string): void {
    for (const text of transcript.match(/\s*\S+/g) ?? [])
      this.send({ serverContent: { inputTranscription: { text } } });
    if (!this.active) this.beginAnswer();
  }

  protected sendSpeech(_answer: Answer, pcm: Buffer, text: string): void {
    const inlineData = { mimeType: "audio/pcm;rate=24000", data: pcm.toString("base64") };
    this.send({ serverContent: { modelTurn: { parts: [{ inlineData }] } } });
    if (text) this.send({ serverContent: { outputTranscription: { text } } });
  }

  protected sendCall(_answer: Answer, name: string, args: unknown): void {
    this.#call = newId("call");
    this.send({ toolCall: { functionCalls: [{ id: this.#call, name, args }] } });
  }

  protected sendEnd(answer: Answer): void {
    if (this.#call) this.send(this.#usageOf(answer));
    else if (answer.state === "cancelled") this.#completeTurn(answer);
    else {
      this.send({ serverContent: { generationComplete: true } });
      this.#playing = { answer, timer: setTimeout(() => this.#completeTurn(answer), answer.sentMs) };
    }
  }

  #completeTurn(answer: Answer): void {
    clearTimeout(this.#playing?.timer);
    this.#playing = undefined;
    this.send({ serverContent: { turnComplete: true }, ...this.#usageOf(answer) });
  }

  #usageOf({ input, output }: Answer): object {
    const split = ({ text, audio }: Tokens) => [
      { modality: "TEXT", tokenCount: text },
      { modality: "AUDIO", tokenCount: audio },
    ];
    const usageMetadata = {
      promptTokenCount: input.text + input.audio,
      responseTokenCount: output.text + output.audio,
      promptTokensDetails: split(input),
      responseTokensDetails: split(output),
    };
    return this.script.reportsUsage ? { usageMetadata } : {};
  }
}
