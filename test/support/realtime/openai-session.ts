import type { WebSocket } from "ws";
import { z } from "zod";
import { type Answer, newId, type Script, Session } from "./session.ts";

type OpenAiDialect = "openai" | "xai" | "dashscope";

const { strictObject: object, literal, string, boolean, number } = z;
const Declared = {
  name: string().regex(/^[\w-]{1,64}$/),
  description: string(),
  parameters: z.looseObject({ type: literal("object") }),
};
const FlatTools = z.array(object({ type: literal("function"), ...Declared }));
const Pcm = object({ type: literal("audio/pcm"), rate: literal(24_000) });
const Vad = {
  type: z.enum(["server_vad", "semantic_vad"]),
  threshold: number().optional(),
  silence_duration_ms: number().optional(),
};
const common = { instructions: string(), voice: string().optional() };

/** The fields of `session.update` that each provider documents, as far as a client here may need them. */
const SESSIONS = {
  openai: object({
    type: literal("realtime"),
    instructions: string(),
    output_modalities: z.tuple([literal("audio")]),
    tools: FlatTools,
    max_output_tokens: number().max(4096).optional(),
    audio: object({
      input: object({
        format: Pcm,
        transcription: object({ model: string(), language: string().optional() }).optional(),
        turn_detection: object({
          ...Vad,
          create_response: boolean().optional(),
          interrupt_response: boolean().optional(),
        }),
      }),
      output: object({ format: Pcm, voice: string().optional() }),
    }),
  }),
  xai: object({
    ...common,
    tools: FlatTools,
    turn_detection: object(Vad),
    audio: object({ input: object({ format: Pcm }), output: object({ format: Pcm }) }),
  }),
  dashscope: object({
    ...common,
    modalities: z.tuple([literal("text"), literal("audio")]),
    input_audio_format: literal("pcm"),
    output_audio_format: literal("pcm"),
    tools: z.array(object({ type: literal("function"), function: object(Declared) })),
    max_tokens: number().optional(),
    turn_detection: object(Vad),
  }),
};

const Item = z.discriminatedUnion("type", [
  object({ type: literal("function_call_output"), call_id: string(), output: string() }),
  object({
    type: literal("message"),
    role: literal("user"),
    content: z.tuple([object({ type: literal("input_text"), text: string() })]),
  }),
]);
const ClientEvent = z.discriminatedUnion("type", [
  object({ type: literal("session.update"), session: z.unknown() }),
  object({ type: literal("input_audio_buffer.append"), audio: z.base64() }),
  object({ type: literal("conversation.item.create"), item: Item }),
  object({
    type: literal("conversation.item.truncate"),
    item_id: string(),
    content_index: literal(0),
    audio_end_ms: z.int().min(0),
  }),
  object({ type: literal("response.create") }),
  object({ type: literal("response.cancel"), response_id: string().optional() }),
]);

/** The provider's side of OpenAI's Realtime API, or of xAI's or DashScope's dialect. */
export class OpenAiSession extends Session {
  readonly #calls = new Set<string>();
  #answersUnasked = true;
  #transcribes: boolean;
  #utterance = "";

  constructor(
    socket: WebSocket,
    script: Script,
    private readonly dialect: OpenAiDialect,
  ) {
    super(socket, script, dialect === "dashscope" ? 16_000 : 24_000);
    this.#transcribes = dialect !== "openai";
    this.send(dialect === "xai" ? "conversation.created" : "session.created");
  }

  send(type: string, fields: object = {}): void {
    this.socket.send(JSON.stringify({ event_id: newId("event"), type, ...fields }));
  }

  #error(code: string, message: string): void {
    this.send("error", { error: { type: "invalid_request_error", code, message } });
  }

  #refuse(code: string, message: string): void {
    this.script.refusals.push(message);
    this.#error(code, message);
  }

  protected receive(message: unknown): void {
    const { data: event, error } = ClientEvent.safeParse(message);
    if (!event) this.#refuse("invalid_event", z.prettifyError(error));
    else if (event.type === "session.update") this.#update(event.session);
    else if (event.type === "input_audio_buffer.append") this.listen(event.audio);
    else if (event.type === "conversation.item.create") this.#add(event.item);
    else if (event.type === "conversation.item.truncate") this.#truncate(event.item_id, event.audio_end_ms);
    else if (event.type === "response.cancel") {
      // No client can avoid this error, since an answer may end while the cancel is on its way.
      const isLate = !this.active || (event.response_id ?? this.active.id) !== this.active.id;
      if (isLate) this.#error("response_cancel_not_active", "Cancellation failed: no active response found");
      else this.endAnswer("cancelled");
    } else if (this.active) {
      this.#refuse("conversation_already_has_active_response", "Conversation already has an active response");
    } else this.#answer();
  }

  #update(written: unknown): void {
    const { data: session, error } = SESSIONS[this.dialect].safeParse(written);
    if (!session) {
      this.#refuse("unknown_parameter", z.prettifyError(error));
      return;
    }
    this.instructions = session.instructions;
    this.tools = session.tools.map((tool) => ("function" in tool ? tool.function : tool).name);
    if ("type" in session) {
      this.#answersUnasked = session.audio.input.turn_detection.create_response ?? true;
      this.#transcribes = Boolean(session.audio.input.transcription);
    }
    this.send("session.updated", { session });
  }

  #add(item: z.infer<typeof Item>): void {
    if (item.type === "message") this.note("texts", item.content[0].text);
    else if (this.#calls.delete(item.call_id)) this.note("results", item.output);
    else this.#refuse("invalid_tool_call_id", `No open tool call has the id ${item.call_id}`);
  }

  #truncate(item: string, ms: number): void {
    const answer = this.script.answers.find(({ id }) => `item_${id}` === item);
    if (this.dialect !== "openai") this.#refuse("invalid_event", "conversation.item.truncate is not supported");
    else if (!answer?.sentMs) this.#refuse("invalid_value", "Only a model's audio can be truncated");
    else if (ms > answer.sentMs) this.#refuse("invalid_value", `The audio is already shorter than ${ms} ms`);
    else answer.truncatedAtMs = ms;
  }

  #answer(): void {
    this.send("response.created", { response: { id: this.beginAnswer().id, status: "in_progress" } });
  }

  protected speechStarted(audio_start_ms: number): void {
    this.#utterance = newId("item");
    this.send("input_audio_buffer.speech_started", { item_id: this.#utterance, audio_start_ms });
    this.endAnswer("cancelled");
  }

  protected speechStopped(transcript: string, ms: number): void {
    const item_id = this.#utterance;
    this.send("input_audio_buffer.speech_stopped", { item_id, audio_end_ms: this.audioMs });
    this.send("input_audio_buffer.committed", { item_id });
    const transcribe = () => {
      const tokens = {
        type: "tokens",
        input_tokens: Math.ceil(ms / 100),
        output_tokens: Math.ceil(transcript.length / 4),
      };
      const usage = this.dialect === "openai" && this.script.reportsUsage ? tokens : undefined;
      if (this.#transcribes)
        this.send("conversation.item.input_audio_transcription.completed", { item_id, transcript, usage });
    };
    // A transcript is made beside the answer, so it may come before or after that begins. The dialects show one order each.
    if (this.dialect === "dashscope") setTimeout(transcribe, 20);
    else transcribe();
    if (this.#answersUnasked && !this.active) this.#answer();
  }

  protected sendSpeech({ id }: Answer, pcm: Buffer, words: string): void {
    const audio = this.dialect === "dashscope" ? "response.audio" : "response.output_audio";
    const place = { response_id: id, item_id: `item_${id}`, output_index: 0, content_index: 0 };
    if (words) this.send(`${audio}_transcript.delta`, { ...place, delta: words });
    this.send(`${audio}.delta`, { ...place, delta: pcm.toString("base64") });
  }

  protected sendCall({ id }: Answer, name: string, args: unknown): void {
    const call_id = newId("call");
    this.#calls.add(call_id);
    const fields = { response_id: id, item_id: newId("item"), call_id, name, arguments: JSON.stringify(args) };
    this.send("response.function_call_arguments.done", fields);
  }

  protected sendEnd({ id, state, input, cached, output }: Answer): void {
    const split = ({ text, audio }: Answer["input"]) => ({ text_tokens: text, audio_tokens: audio });
    const totals = { input_tokens: input.text + input.audio, output_tokens: output.text + output.audio };
    const cache = { cached_tokens: cached.text + cached.audio, cached_tokens_details: split(cached) };
    const usage = {
      openai: { ...totals, input_token_details: { ...split(input), ...cache }, output_token_details: split(output) },
      dashscope: { ...totals, input_tokens_details: split(input), output_tokens_details: split(output) },
      xai: {},
    }[this.dialect];
    const status = state === "complete" ? "completed" : state;
    this.send("response.done", { response: { id, status, usage: this.script.reportsUsage ? usage : undefined } });
  }
}
