import { z } from "zod";
import { FileRef } from "../workspace/files.ts";

/** What a provider needs back unchanged, such as a reasoning signature. */
const Meta = z.record(z.string(), z.record(z.string(), z.unknown())).optional();

export const Part = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string(), meta: Meta }),
  z.object({ type: z.literal("reasoning"), text: z.string(), meta: Meta }),
  // `args` is the parsed JSON, or the raw text where it did not parse.
  z.object({ type: z.literal("call"), id: z.string(), name: z.string(), args: z.unknown(), meta: Meta }),
]);
export type Part = z.infer<typeof Part>;

const Result = z.object({
  id: z.string(),
  name: z.string(),
  output: z.string(),
  failed: z.boolean(),
  image: FileRef.optional(),
  /** The images after the first. */
  moreImages: z.array(FileRef).optional(),
});

export const imagesOfResult = ({ image, moreImages = [] }: z.infer<typeof Result>): FileRef[] =>
  image ? [image, ...moreImages] : [];

/** The model's history, in no provider's format. */
export const Message = z.discriminatedUnion("role", [
  z.object({ role: z.literal("user"), text: z.string(), files: z.array(FileRef).optional() }),
  z.object({
    role: z.literal("assistant"),
    parts: z.array(Part),
    /** The configured name of the model that wrote it. */
    model: z.string(),
    /** `ModelRequest.prefix` at the time. Reasoning signatures are bound to it. */
    prefix: z.string(),
  }),
  z.object({ role: z.literal("tool"), results: z.array(Result) }),
]);
export type Message = z.infer<typeof Message>;

/** Four counts that do not overlap: `input` excludes cache reads and writes, and `output` includes reasoning. */
export const Usage = z.object({
  input: z.number(),
  cachedInput: z.number(),
  cacheWrite: z.number(),
  output: z.number(),
  /** Of audio, where a transcription or a realtime model is billed by time. */
  seconds: z.number().optional(),
  /** Texts sent to a realtime model that charges for each. */
  messages: z.number().optional(),
  /** The parts of the token counts that are audio, which has rates of its own. */
  audio: z.object({ input: z.number(), cachedInput: z.number(), output: z.number() }).optional(),
  /** What a second model used to write down the speech that a realtime model heard. */
  transcription: z.object({ input: z.number(), output: z.number(), seconds: z.number() }).optional(),
  /** What else the provider said that decides the price. */
  billing: z
    .object({
      /** In billionths of a dollar. */
      cost: z.number().optional(),
      tier: z.string().optional(),
      /** The part of `cacheWrite` that is kept for an hour. */
      hourCacheWrite: z.number().optional(),
    })
    .optional(),
});
export type Usage = z.infer<typeof Usage>;

export const textOf = (parts: Part[]): string => parts.map((part) => (part.type === "text" ? part.text : "")).join("");
