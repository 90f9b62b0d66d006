import { AgentCard } from "@a2a-js/sdk";
import { A2AError, RequestMalformedError, toJsonRpcError } from "@a2a-js/sdk/errors";
import { JsonRpcTransportHandler, ServerCallContext } from "@a2a-js/sdk/server";
import type { Context } from "hono";
import type { StatusCode } from "hono/utils/http-status";
import { callerOf, type TokenCaller } from "../caller.ts";
import type { ApiDeps } from "../deps.ts";
import { originOf } from "../origin.ts";
import { Problem, problemOf } from "../problem.ts";
import { type Stream, Streams } from "../streams.ts";
import { agentCardOf } from "./agent-card.ts";
import { TaskHandler } from "./handler.ts";
import { checkRequest, envelopeOf } from "./rpc-request.ts";

/** The statuses of the Problems that JSON-RPC calls invalid parameters. */
const BAD_PARAMS = [400, 410, 422];

/** The token, which sees nothing outside the channel here. */
async function tokenIn(deps: ApiDeps, context: Context, channel: string): Promise<TokenCaller> {
  const caller = await callerOf(deps, context);
  if (caller.kind === "token" && caller.channels.includes(channel)) return { ...caller, channels: [channel] };
  throw new Problem(403, "This token may not send tasks. An operator can add `api.a2a.channel` to its `channels`.");
}

/** Any error as the protocol's. One that A2A has no code for, such as a bad token or a rate limit, also sets the HTTP status. */
function explain(deps: ApiDeps, context: Context, error: unknown): Error {
  if (error instanceof A2AError) return error;
  const { status, message, headers } = problemOf(deps, error);
  if (BAD_PARAMS.includes(status)) return new RequestMalformedError(message);
  context.status(status as StatusCode);
  for (const [name, value] of Object.entries(headers)) context.header(name, value);
  return new A2AError(message);
}

/** The agent card, and the JSON-RPC endpoint at `path`. */
export function a2aServer(deps: ApiDeps, path: string) {
  const streams = new Streams(deps);
  const cardFor = async (context: Context, channel: string) =>
    agentCardOf(deps, channel, originOf(context, deps.config().api?.url) + path);

  async function call(context: Context, channel: string): Promise<Response> {
    let id: string | number | null = null;
    let stream: Stream | undefined;
    const failure = (error: unknown) => ({ jsonrpc: "2.0", id, error: toJsonRpcError(explain(deps, context, error)) });
    function hold(caller: TokenCaller): Stream {
      stream ??= streams.open(caller);
      context.req.raw.signal.addEventListener("abort", stream.close);
      return stream;
    }
    async function* events(first: unknown, rest: AsyncIterable<unknown>) {
      yield { data: JSON.stringify(first) };
      try {
        for await (const each of rest) yield { data: JSON.stringify(each) };
      } catch (error) {
        yield { event: "error", data: JSON.stringify(failure(error)) };
      }
    }

    try {
      const caller = await tokenIn(deps, context, channel);
      const request = await envelopeOf(context);
      id = request.id;
      checkRequest(context, request);
      const handler = new TaskHandler(deps, {
        caller,
        channel,
        card: () => cardFor(context, channel),
        hold: () => hold(caller).signal,
        checkToken: async () => void (await tokenIn(deps, context, channel)),
        explain: (error) => explain(deps, context, error),
      });
      const answer = await new JsonRpcTransportHandler(handler).handle(request, new ServerCallContext());
      if (Symbol.asyncIterator in answer) {
        // Until the first event, an error can still be a plain answer.
        const { value } = await answer.next();
        return streams.send(context, hold(caller), events(value, answer));
      }
      stream?.close();
      return context.json(answer);
    } catch (error) {
      stream?.close();
      return context.json(failure(error));
    }
  }

  const card = async (context: Context, channel: string): Promise<Response> =>
    context.json(AgentCard.toJSON(await cardFor(context, channel)) as object);
  return { card, call };
}
