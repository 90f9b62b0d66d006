import { z } from "zod";

/** Agents differ in what they send, so a field that is absent, null or malformed reads as absent. */
const maybe = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
const Amount = maybe(z.number().min(0).max(1e9));
const Text = z.object({ type: z.literal("text"), text: z.string() });

/** A malformed diff fails the whole request, since a card without it would not show all. */
const Content = z.union([
  z.object({ type: z.literal("diff"), path: z.string(), oldText: z.string().nullish(), newText: z.string() }),
  z.object({ type: z.string().refine((type) => type !== "diff"), content: maybe(Text) }).transform(({ content }) => ({
    type: "text" as const,
    text: content?.text ?? "",
  })),
]);

export const ToolCall = z.object({
  toolCallId: z.string().max(500),
  title: maybe(z.string()),
  kind: maybe(z.string()),
  status: maybe(z.string()),
  content: z.array(Content).nullish(),
  locations: maybe(z.array(z.object({ path: z.string() }))),
  rawInput: z.unknown().optional(),
});
export type ToolCall = z.infer<typeof ToolCall>;

export const textsOf = ({ content }: ToolCall): string[] =>
  (content ?? []).flatMap((each) => (each.type === "text" && each.text ? each.text : []));

export const PermissionRequest = z.object({
  toolCall: ToolCall,
  options: z.array(z.object({ optionId: z.string(), kind: z.string() })),
});
export type PermissionRequest = z.infer<typeof PermissionRequest>;

const update = <Kind extends string, Shape extends z.ZodRawShape>(kind: Kind, shape: Shape) =>
  z.object({ sessionUpdate: z.literal(kind), ...shape });

/** The updates that the bot uses. */
export const Update = z.discriminatedUnion("sessionUpdate", [
  update("agent_message_chunk", { content: Text }),
  update("tool_call", ToolCall.shape),
  update("tool_call_update", ToolCall.shape),
  update("plan", { entries: z.array(z.object({ content: z.string(), status: z.string() })) }),
  update("usage_update", {
    used: Amount,
    cost: maybe(z.object({ amount: z.number().min(0).max(1e6), currency: z.literal("USD") })),
  }),
]);
export type Update = z.infer<typeof Update>;

export const Greeting = z.object({
  protocolVersion: z.number(),
  agentInfo: maybe(z.object({ name: z.string(), version: z.string() })),
  agentCapabilities: maybe(
    z.object({
      loadSession: maybe(z.boolean()),
      sessionCapabilities: maybe(z.object({ resume: z.unknown().optional() })),
    }),
  ),
});
export type Greeting = z.infer<typeof Greeting>;

export const NewSession = z.object({ sessionId: z.string().min(1).max(500) });

export const TurnEnd = z.object({
  stopReason: z.string(),
  usage: maybe(
    z.object({
      inputTokens: Amount,
      outputTokens: Amount,
      thoughtTokens: Amount,
      cachedReadTokens: Amount,
      cachedWriteTokens: Amount,
      totalTokens: Amount,
    }),
  ),
});
export type TurnEnd = z.infer<typeof TurnEnd>;
