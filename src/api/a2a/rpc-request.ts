import { A2A_PROTOCOL_VERSION, A2A_VERSION_HEADER, TaskState } from "@a2a-js/sdk";
import { A2A_ERROR_CODE, JsonRpcRequestMalformedError, VersionNotSupportedError } from "@a2a-js/sdk/errors";
import type { Context } from "hono";
import { z } from "zod";
import { checked, jsonTextOf } from "../body.ts";

const Envelope = z.object({
  jsonrpc: z.literal("2.0"),
  id: z.union([z.string(), z.int()]).nullable().default(null),
  method: z.string().min(1),
  params: z.unknown().default({}),
});
type Envelope = z.infer<typeof Envelope>;

const Id = z.string().max(255);
const HistoryLength = z.int().min(0).nullish();
const ByTask = z.object({ id: Id.min(1), historyLength: HistoryLength });

const Part = z
  .looseObject({ text: z.string().nullish(), raw: z.string().nullish(), url: z.string().nullish() })
  .refine((part) => (part.text ?? part.data ?? part.raw ?? part.url ?? null) !== null, "Give it `text` or `data`.");

const Send = z.object({
  message: z.object({
    messageId: Id.min(1),
    taskId: Id.nullish(),
    contextId: Id.nullish(),
    parts: z.array(Part).min(1),
  }),
  configuration: z.object({ returnImmediately: z.boolean().nullish(), historyLength: HistoryLength }).nullish(),
});

const STATES = Object.keys(TaskState).filter((name) => name.startsWith("TASK_STATE_"));

const List = z.object({
  contextId: Id.nullish(),
  status: z.literal([...STATES, ...STATES.keys()]).nullish(),
  pageSize: z.int().min(1).max(100).nullish(),
  pageToken: z.string().max(1000).nullish(),
  historyLength: HistoryLength,
  statusTimestampAfter: z.iso.datetime({ offset: true }).nullish(),
  includeArtifacts: z.boolean().nullish(),
});

/** The SDK's own parsing refuses nothing: it makes text of an object, and true of "false". */
const PARAMS = new Map<string, z.ZodType>([
  ["SendMessage", Send],
  ["SendStreamingMessage", Send],
  ["GetTask", ByTask],
  ["CancelTask", ByTask],
  ["SubscribeToTask", ByTask],
  ["ListTasks", List],
]);

/** Throws unless the body is one JSON-RPC request. */
export async function envelopeOf(context: Context): Promise<Envelope> {
  const text = await jsonTextOf(context);
  try {
    return Envelope.parse(JSON.parse(text));
  } catch (error) {
    throw new JsonRpcRequestMalformedError(
      error instanceof SyntaxError
        ? { envelopeCode: A2A_ERROR_CODE.PARSE_ERROR, message: "The body is not valid JSON." }
        : {
            envelopeCode: A2A_ERROR_CODE.INVALID_REQUEST,
            message: 'Send one object with jsonrpc "2.0", id and method.',
          },
    );
  }
}

/** Throws unless the request is of our version of the protocol, and has the parameters of its method. */
export function checkRequest({ req }: Context, { method, params }: Envelope): void {
  const version = req.header(A2A_VERSION_HEADER) || req.query(A2A_VERSION_HEADER);
  // The protocol takes a request without a version for 0.3, and ignores a patch number.
  if (version?.split(".", 2).join(".") !== A2A_PROTOCOL_VERSION)
    throw new VersionNotSupportedError(`Only A2A 1.0 is served. Send \`${A2A_VERSION_HEADER}: 1.0\`.`);
  checked("params", PARAMS.get(method) ?? z.unknown(), params);
}
