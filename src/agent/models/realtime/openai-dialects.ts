import { z } from "zod";
import type { ToolSpec } from "../model.ts";
import type { ModelSettings } from "../settings.ts";
import { wireSchema } from "../tool-schema.ts";
import type { ProtocolContext } from "./protocol.ts";
import { SAMPLE_RATE } from "./realtime.ts";

/** How one provider departs from the others that speak OpenAI's protocol. */
export interface Dialect {
  path(base: string): string;
  session(context: ProtocolContext): object;
  /** It has `create_response`, `conversation.item.truncate` and a cancel that names its response. */
  isComplete?: true;
  takes16kHz?: true;
}

const PCM = { type: "audio/pcm", rate: SAMPLE_RATE };
const Transcriber = z.object({
  audio: z.object({ input: z.object({ transcription: z.object({ model: z.string() }) }) }),
});

/** OpenAI's realtime models give no transcript of what they hear. A second model makes it, at its own price. */
export const transcriberOf = ({ providerOptions }: ModelSettings): string =>
  Transcriber.safeParse(providerOptions).data?.audio.input.transcription.model ?? "gpt-4o-mini-transcribe";

const declared = ({ name, description, parameters }: ToolSpec) => ({
  name,
  description,
  parameters: wireSchema(parameters, new Set()),
});
const flatTools = (tools: readonly ToolSpec[]) => tools.map((tool) => ({ type: "function", ...declared(tool) }));
const underBase = (base: string) => `${base.replace(/\/realtime$/, "")}/realtime`;

export const OPENAI: Dialect = {
  path: underBase,
  isComplete: true,
  session: ({ instructions, tools, settings }) => ({
    type: "realtime",
    instructions,
    output_modalities: ["audio"],
    tools: flatTools(tools),
    max_output_tokens: settings.maxOutputTokens,
    audio: {
      input: {
        format: PCM,
        transcription: { model: transcriberOf(settings) },
        turn_detection: { type: "server_vad", create_response: false, interrupt_response: true },
      },
      output: { format: PCM, voice: settings.voice },
    },
  }),
};

export const XAI: Dialect = {
  path: underBase,
  session: ({ instructions, tools, settings }) => ({
    instructions,
    voice: settings.voice,
    tools: flatTools(tools),
    turn_detection: { type: "server_vad" },
    audio: { input: { format: PCM }, output: { format: PCM } },
  }),
};

export const DASHSCOPE: Dialect = {
  path: (base) => underBase(base.replace("/compatible-mode/", "/api-ws/")),
  takes16kHz: true,
  session: ({ instructions, tools, settings }) => ({
    instructions,
    voice: settings.voice,
    modalities: ["text", "audio"],
    input_audio_format: "pcm",
    output_audio_format: "pcm",
    tools: tools.map((tool) => ({ type: "function", function: declared(tool) })),
    max_tokens: settings.maxOutputTokens,
    turn_detection: { type: "server_vad" },
  }),
};
