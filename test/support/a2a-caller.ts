import { randomUUID } from "node:crypto";
import {
  CancelTaskRequest,
  GetTaskRequest,
  ListTasksRequest,
  ListTasksResponse,
  SendMessageRequest,
  StreamResponse,
  SubscribeToTaskRequest,
  Task,
} from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import { until } from "./thread.ts";

/** What the tests compare is the protocol's JSON, whose states have names. */
const jsonOf = (value: unknown) => JSON.parse(JSON.stringify(value));

/** `said` is a text, or the parts. `rest` holds more fields of the message. */
export const messageOf = (said: string | object[], rest = {}) => ({
  messageId: randomUUID(),
  role: "ROLE_USER",
  parts: typeof said === "string" ? [{ text: said }] : said,
  ...rest,
});

/** Resolves once the stream has its first event. `events` grows until `ended` resolves. */
async function follow(stream: AsyncGenerator<StreamResponse, void>) {
  const first = (await stream.next()).value as StreamResponse;
  const events = [jsonOf(StreamResponse.toJSON(first))];
  const read = async () => {
    for await (const event of stream) events.push(StreamResponse.toJSON(event));
  };
  const states = () => events.flatMap(({ task, statusUpdate }) => (task ?? statusUpdate)?.status.state ?? []);
  return { task: events[0].task, events, states, ended: read().catch((error) => error) };
}

/** Another agent, which finds the bot by its card and calls it through the SDK's client. */
export async function a2aCaller(url: string, token: string) {
  const fetchImpl: typeof fetch = (input, init) =>
    fetch(input, { ...init, headers: { ...init?.headers, connection: "close", authorization: `Bearer ${token}` } });
  const factory = new ClientFactory({ transports: [new JsonRpcTransportFactory({ fetchImpl })] });
  const client = await factory.createFromUrl(url);
  const taskOf = async (task: Promise<unknown>) => jsonOf(Task.toJSON((await task) as Task));
  const get = (id: string, rest = {}) => taskOf(client.getTask(GetTaskRequest.fromJSON({ id, ...rest })));
  return {
    get,
    send: (message: object, configuration = {}) =>
      taskOf(client.sendMessage(SendMessageRequest.fromJSON({ message, configuration }))),
    stream: (message: object) => follow(client.sendMessageStream(SendMessageRequest.fromJSON({ message }))),
    subscribe: (id: string) => follow(client.resubscribeTask(SubscribeToTaskRequest.fromJSON({ id }))),
    cancel: (id: string) => taskOf(client.cancelTask(CancelTaskRequest.fromJSON({ id }))),
    list: async (query = {}) => ({
      tasks: [],
      ...jsonOf(ListTasksResponse.toJSON(await client.listTasks(ListTasksRequest.fromJSON(query)))),
    }),
    /** Waits until the task has this state. */
    reaches: (id: string, state: string) =>
      until(async () => {
        const task = await get(id);
        return task.status.state === state && task;
      }),
  };
}
