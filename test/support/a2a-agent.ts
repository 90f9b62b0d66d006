import type { IncomingMessage, ServerResponse } from "node:http";
import { AgentCard, Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import {
  AgentEvent,
  DefaultRequestHandler,
  type ExecutionEventBus,
  InMemoryTaskStore,
  JsonRpcTransportHandler,
  type RequestContext,
  ServerCallContext,
} from "@a2a-js/sdk/server";
import { onTestFinished } from "vitest";
import { readBody, sendJson, serve } from "./http.ts";

type State = "WORKING" | "INPUT_REQUIRED" | "AUTH_REQUIRED" | "COMPLETED" | "FAILED" | "REJECTED" | "CANCELED";
/** A text, or a part as it is on the wire. */
type Part = string | object;

let messages = 0;
const partsOf = (parts: Part[]) => parts.map((part) => (typeof part === "string" ? { text: part } : part));

/** One message that the agent got, and the ways to react to it. */
function turnOf({ userMessage, taskId, contextId, task }: RequestContext, bus: ExecutionEventBus) {
  const ids = { taskId, contextId };
  const message = (parts: Part[]) => ({
    ...ids,
    messageId: `m${++messages}`,
    role: "ROLE_AGENT",
    parts: partsOf(parts),
  });
  let opened = false;
  function open() {
    const fresh = { id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } };
    if (!opened) bus.publish(AgentEvent.task(task ?? { ...Task.fromJSON(fresh), history: [userMessage] }));
    opened = true;
  }
  return {
    ...ids,
    text: userMessage.parts.map(({ content }) => content?.value).join(""),
    /** It continues a task. */
    isAnswer: Boolean(task),
    /** Answers without making a task. */
    reply: (...parts: Part[]) => bus.publish(AgentEvent.message(Message.fromJSON(message(parts)))),
    status(state: State, ...parts: Part[]) {
      open();
      const status = {
        state: `TASK_STATE_${state}`,
        message: parts.length ? message(parts) : undefined,
        timestamp: new Date().toISOString(),
      };
      bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ ...ids, status })));
    },
    artifact(...parts: Part[]) {
      open();
      const artifact = { artifactId: `a${++messages}`, parts: partsOf(parts) };
      bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ ...ids, artifact })));
    },
  };
}
export type Turn = ReturnType<typeof turnOf>;

interface Exchange {
  /** The JSON-RPC method, or the path of a GET. */
  method: string;
  request: IncomingMessage;
  response: ServerResponse;
  /** Has the SDK's server carry the request out, and gives its answer without sending it. */
  handle(): Promise<unknown>;
}

/** A remote agent on the official SDK's server, which makes a second task of a message that is sent again. */
export async function startA2aAgent(script: (turn: Turn) => unknown, { token = "" } = {}) {
  const { url, port, close } = await serve(async (request, response) => {
    const body = request.method === "POST" ? JSON.parse(String(await readBody(request))) : undefined;
    const method = body?.method ?? request.url;
    agent.requests.push(method);
    if (token && request.headers.authorization !== `Bearer ${token}`) return sendJson(response, 401, {});
    const handle = async () =>
      body ? rpc.handle(body, new ServerCallContext({ requestedVersion: "1.0" })) : agent.card;
    if (await agent.intercept?.({ method, request, response, handle })) return;
    if (request.url !== (body ? "/rpc" : "/.well-known/agent-card.json")) return sendJson(response, 404, {});
    sendJson(response, 200, await handle());
  });
  onTestFinished(close);
  const agent = {
    url,
    port,
    card: {
      name: "Billing",
      supportedInterfaces: [{ url: `${url}/rpc`, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    },
    requests: [] as string[],
    turns: [] as Turn[],
    cancelled: [] as string[],
    /** Gives something truthy if it has taken the request over. */
    intercept: undefined as ((exchange: Exchange) => unknown) | undefined,
  };
  const handler = new DefaultRequestHandler(AgentCard.fromJSON(agent.card), new InMemoryTaskStore(), {
    async execute(context, bus) {
      const turn = turnOf(context, bus);
      agent.turns.push(turn);
      await script(turn);
    },
    async cancelTask(id) {
      agent.cancelled.push(id);
      agent.turns.findLast(({ taskId }) => taskId === id)?.status("CANCELED");
    },
  });
  const rpc = new JsonRpcTransportHandler(handler);
  return agent;
}
