import { z } from "zod";
import type { Usage } from "../messages.ts";
import { Attempt } from "./attempt.ts";
import type { Endpoint } from "./endpoint.ts";
import type { Model, ModelReply } from "./model.ts";
import { withKey } from "./sdks.ts";
import { sendWithQuery } from "./transport.ts";

const AUDIO_BYTES = 25 * 1024 * 1024;

const Transcript = z.object({
  text: z.string(),
  duration: z.number().optional().catch(undefined),
  usage: z
    .object({ seconds: z.number(), input_tokens: z.number(), output_tokens: z.number() })
    .partial()
    .optional()
    .catch(undefined),
});

const notSent = (message: string): ModelReply => ({
  parts: [],
  billed: false,
  failure: { kind: "permanent", message },
});

/** Gives usage only in the unit that the model is priced in, seconds or tokens. The other unit would come out as free. */
function usageOf({ duration, usage = {} }: z.infer<typeof Transcript>, byTime: boolean): Usage | undefined {
  const { seconds = duration, input_tokens: input = 0, output_tokens: output = 0 } = usage;
  if (byTime) return seconds ? { input: 0, cachedInput: 0, cacheWrite: 0, output: 0, seconds } : undefined;
  return input ? { input, cachedInput: 0, cacheWrite: 0, output } : undefined;
}

export async function transcriptionCall(
  endpoint: Endpoint,
  { stallMs, byTime }: { stallMs: number; byTime: boolean },
): Promise<Model["call"]> {
  const send = await withKey(endpoint, sendWithQuery(endpoint.query));
  return async ({ messages: [message] }, { signal, readFile }) => {
    const file = message?.role === "user" ? message.files?.[0] : undefined;
    if (!file) return notSent(`${endpoint.name} only transcribes. Name it under "transcription", not "model".`);
    if (file.bytes > AUDIO_BYTES) return notSent("The recording is larger than 25 MB. Send a shorter one.");
    const attempt = new Attempt(endpoint, signal, stallMs);
    try {
      const audio = await readFile(file);
      if (!audio) return notSent("The recording is gone. Send it again.");
      const body = new FormData();
      body.set("model", endpoint.id);
      body.set("file", new Blob([audio], { type: file.mediaType }), file.name);
      const url = `${endpoint.baseUrl}/audio/transcriptions`;
      const response = await attempt.unlessAborted(send(url, { body, signal: attempt.signal }));
      const transcript = Transcript.parse(await response.json());
      return { parts: [{ type: "text", text: transcript.text }], usage: usageOf(transcript, byTime), billed: true };
    } catch (error) {
      return { parts: [], failure: attempt.fail(error).failure, billed: attempt.mayBeBilled };
    } finally {
      attempt.end();
    }
  };
}
