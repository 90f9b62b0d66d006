import {
  A2A_PROTOCOL_VERSION,
  A2A_VERSION_HEADER,
  AGENT_CARD_PATH,
  AgentCard,
  CancelTaskRequest,
  GetTaskRequest,
  ListTasksRequest,
  type Message,
  SendMessageRequest,
  type Task,
} from "@a2a-js/sdk";
import { type Client, ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";
import { A2AError } from "@a2a-js/sdk/errors";
import { withDeadline } from "../../../base/deadline.ts";
import { messageOf } from "../../../base/errors.ts";
import { formatDuration } from "../../../base/units.ts";
import { RequestFailure } from "./failure.ts";
import { fetchFor, isPermitted } from "./http.ts";
import type { A2aSettings } from "./settings.ts";

const BINDINGS = /^(JSONRPC|HTTP\+JSON)$/i;
const VERSIONS = /^1(\.|$)/;
const HISTORY_LENGTH = 50;
const TASKS_SEARCHED = 50;
const ID_LENGTH = 1000;

interface Outgoing {
  messageId: string;
  text: string;
  taskId?: string;
  contextId?: string;
}

function cardAddress(written: string): URL {
  const url = new URL(written);
  if (!url.pathname.endsWith(".json")) url.pathname = `${url.pathname.replace(/\/$/, "")}/${AGENT_CARD_PATH}`;
  return url;
}

function failureOf(error: unknown): RequestFailure {
  if (error instanceof RequestFailure) return error;
  if (error instanceof A2AError && error.reason !== "INTERNAL_ERROR") {
    return new RequestFailure("refused", `It refused: ${error.message}`);
  }
  return new RequestFailure("unanswered", `It gave no usable answer: ${messageOf(error)}`);
}

/** Ids are stored and sent back. */
function checkIds<Reply extends Task | Message>(reply: Reply): Reply {
  const id = "id" in reply ? reply.id : "message";
  if (id && Math.max(id.length, reply.contextId.length) <= ID_LENGTH) return reply;
  throw new RequestFailure("invalid", `Its task has no id, or one of over ${ID_LENGTH} characters.`);
}

export const holdsMessage = ({ history }: Task, id: string): boolean =>
  history.some(({ messageId }) => messageId === id);

/** The requests to one agent. Each is made once, has a deadline, and fails with a `RequestFailure`. */
export class RemoteAgent {
  readonly #fetch: typeof fetch;
  #client?: Client;

  constructor(
    readonly name: string,
    readonly settings: A2aSettings,
    readonly signal: AbortSignal,
  ) {
    this.#fetch = fetchFor(name, settings);
  }

  async #request<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { timeout } = this.settings;
    let isLate = () => false;
    try {
      return await withDeadline(this.signal, timeout, (signal) => {
        isLate = () => signal.aborted;
        return work(signal);
      });
    } catch (error) {
      if (this.signal.aborted) throw error;
      if (!isLate()) throw failureOf(error);
      const limit = `${formatDuration(timeout)} (agents.${this.name}.a2a.timeout)`;
      throw new RequestFailure("unanswered", `It did not answer within ${limit}.`);
    }
  }

  async #readCard(signal: AbortSignal): Promise<AgentCard> {
    const address = cardAddress(this.settings.url);
    const response = await this.#fetch(address, { signal, headers: { [A2A_VERSION_HEADER]: A2A_PROTOCOL_VERSION } });
    try {
      if (response.ok) return AgentCard.fromJSON(await response.json());
    } catch {
      // Reported below, like a card that is missing.
    }
    throw new RequestFailure(
      response.status === 500 ? "unanswered" : "invalid",
      `${address} gave no agent card (HTTP ${response.status}). Check agents.${this.name}.a2a.url.`,
    );
  }

  /** Of a card, only its name and one interface are used. Nothing in it reaches the model. */
  #narrowed(card: AgentCard): AgentCard {
    const spoken = card.supportedInterfaces
      .filter(
        ({ protocolBinding, protocolVersion }) => BINDINGS.test(protocolBinding) && VERSIONS.test(protocolVersion),
      )
      .map((each) => ({ ...each, url: this.settings.endpoint ?? each.url }));
    const chosen = spoken.find(({ url }) => isPermitted(this.settings, url));
    if (chosen) return { ...AgentCard.fromJSON({ name: card.name }), supportedInterfaces: [chosen] };
    throw new RequestFailure(
      "invalid",
      spoken[0]
        ? `Its card names another host. If you trust that, set agents.${this.name}.a2a.endpoint to ${spoken[0].url}`
        : "Its card offers no A2A 1.0 over JSON-RPC or HTTP+JSON.",
    );
  }

  /** Reads the agent's card, if that has not been done. It sends nothing of a task. */
  async connect(): Promise<Client> {
    const fetchImpl = this.#fetch;
    const transports = [new JsonRpcTransportFactory({ fetchImpl }), new RestTransportFactory({ fetchImpl })];
    this.#client ??= await this.#request(async (signal) =>
      new ClientFactory({ transports }).createFromAgentCard(this.#narrowed(await this.#readCard(signal))),
    );
    return this.#client;
  }

  async #call<T>(work: (client: Client, options: { signal: AbortSignal }) => Promise<T>): Promise<T> {
    const client = await this.connect();
    return this.#request((signal) => work(client, { signal }));
  }

  /** An agent may answer at once with a message, and make no task. */
  async send({ text, ...ids }: Outgoing): Promise<Task | Message> {
    const request = SendMessageRequest.fromJSON({
      message: { ...ids, role: "ROLE_USER", parts: [{ text }] },
      configuration: { returnImmediately: true, historyLength: HISTORY_LENGTH },
    });
    return checkIds(await this.#call((client, options) => client.sendMessage(request, options)));
  }

  async task(id: string): Promise<Task> {
    const request = GetTaskRequest.fromJSON({ id, historyLength: HISTORY_LENGTH });
    const task = await this.#call((client, options) => client.getTask(request, options));
    if (task.id !== id) throw new RequestFailure("invalid", "It answered with a task other than the one asked for.");
    return checkIds(task);
  }

  /** The task that a message started, among the agent's latest. */
  async taskOfMessage(messageId: string): Promise<Task | undefined> {
    const request = ListTasksRequest.fromJSON({ pageSize: TASKS_SEARCHED, historyLength: HISTORY_LENGTH });
    const { tasks } = await this.#call((client, options) => client.listTasks(request, options));
    const found = tasks.find((task) => holdsMessage(task, messageId));
    return found && checkIds(found);
  }

  cancel(id: string): Promise<Task> {
    return this.#call((client, options) => client.cancelTask(CancelTaskRequest.fromJSON({ id }), options));
  }

  download(url: string): Promise<Buffer> {
    return this.#request(async (signal) => {
      const response = await this.#fetch(url, { signal });
      if (!response.ok) throw new RequestFailure("refused", `It answered HTTP ${response.status}.`);
      return Buffer.from(await response.arrayBuffer());
    });
  }
}
