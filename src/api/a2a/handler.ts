import {
  type AgentCard,
  type CancelTaskRequest,
  type GetTaskRequest,
  type ListTasksRequest,
  type ListTasksResponse,
  type SendMessageRequest,
  type StreamResponse,
  type SubscribeToTaskRequest,
  TaskState,
} from "@a2a-js/sdk";
import {
  PushNotificationNotSupportedError,
  TaskNotCancelableError,
  TaskNotFoundError,
  UnsupportedOperationError,
} from "@a2a-js/sdk/errors";
import type { A2ARequestHandler } from "@a2a-js/sdk/server";
import type { TokenCaller } from "../caller.ts";
import type { ApiDeps } from "../deps.ts";
import { Problem } from "../problem.ts";
import { changesOf } from "../runs/follow.ts";
import { type FoundRun, findRun } from "../runs/read.ts";
import { startApiRun } from "../runs/start.ts";
import { stopApiRun } from "../runs/stop.ts";
import { listTasks } from "./list.ts";
import { idSuffixOf } from "./message-ids.ts";
import { reply, workIn } from "./messages.ts";
import { hasEnded, type ServedTask, taskOf } from "./task.ts";

/** A cancel waits so long for the run's calls to stop, and then gives the task as it is. */
const CANCEL_MS = 30_000;

/** What a handler knows of the one request that it serves. */
interface Call {
  /** Its only channel is `channel`. */
  caller: TokenCaller;
  channel: string;
  card(): Promise<AgentCard>;
  /** Takes one of the caller's streams, for an answer that lasts. The signal says when to end it. */
  hold(): AbortSignal;
  /** Throws unless the token still holds. */
  checkToken(): Promise<void>;
  /** Any error as the caller may see it. */
  explain(error: unknown): Error;
}

const isCallersTurn = (task: ServedTask) => hasEnded(task) || task.status.state === TaskState.TASK_STATE_INPUT_REQUIRED;
const isAtRest = (task: ServedTask) => isCallersTurn(task) || task.status.state === TaskState.TASK_STATE_AUTH_REQUIRED;
const isGone = (error: unknown) => error instanceof Problem && error.status === 404;
const noPush = () => Promise.reject(new PushNotificationNotSupportedError("Poll the task, or subscribe to it."));

/** A2A's methods. It keeps nothing: a task is a run, and is read from its thread's log each time. */
export class TaskHandler implements A2ARequestHandler {
  constructor(
    private readonly deps: ApiDeps,
    private readonly call: Call,
  ) {}

  getAgentCard = (): Promise<AgentCard> => this.call.card();
  getAuthenticatedExtendedAgentCard = () => Promise.reject(new UnsupportedOperationError("There is only one card."));
  createTaskPushNotificationConfig = noPush;
  getTaskPushNotificationConfig = noPush;
  listTaskPushNotificationConfigs = noPush;
  deleteTaskPushNotificationConfig = noPush;

  getTask({ id, historyLength }: GetTaskRequest) {
    return this.#explained(async () => taskOf(await this.#find(id), historyLength));
  }

  listTasks(query: ListTasksRequest): Promise<ListTasksResponse> {
    return this.#explained(() => listTasks(this.deps, this.call.caller, query));
  }

  sendMessage(request: SendMessageRequest) {
    return this.#explained(async () => {
      const { returnImmediately, historyLength } = request.configuration ?? {};
      const signal = returnImmediately ? undefined : this.call.hold();
      const task = await this.#accept(request);
      return signal ? this.#until(isAtRest, task, signal, historyLength) : task;
    });
  }

  async *sendMessageStream(request: SendMessageRequest): AsyncGenerator<StreamResponse, void> {
    const signal = this.call.hold();
    const task = await this.#accept(request);
    yield { payload: { $case: "task", value: task } };
    if (!isCallersTurn(task)) yield* this.#updates(task, signal);
  }

  async *resubscribe({ id }: SubscribeToTaskRequest): AsyncGenerator<StreamResponse, void> {
    const task = taskOf(await this.#find(id));
    if (hasEnded(task)) throw new UnsupportedOperationError("That task has ended. Read it with GetTask.");
    const signal = this.call.hold();
    yield { payload: { $case: "task", value: task } };
    yield* this.#updates(task, signal);
  }

  cancelTask({ id }: CancelTaskRequest) {
    return this.#explained(async () => {
      let task = taskOf(await this.#find(id));
      if (!hasEnded(task)) {
        await stopApiRun(this.deps, this.call.caller, id);
        task = await this.#until(hasEnded, task, AbortSignal.timeout(CANCEL_MS));
      }
      if (hasEnded(task) && task.status.state !== TaskState.TASK_STATE_CANCELED)
        throw new TaskNotCancelableError("That task has already ended.");
      return task;
    });
  }

  /** The SDK would send the caller any error's own message. A stream's errors do not pass through it. */
  #explained<T>(work: () => Promise<T>): Promise<T> {
    return work().catch((error) => Promise.reject(this.call.explain(error)));
  }

  #find(id: string): Promise<FoundRun> {
    return findRun(this.deps, this.call.caller, id).catch((error) => {
      throw isGone(error) ? new TaskNotFoundError("There is no such task, or it is not this token's.") : error;
    });
  }

  /** Resolves once the message is stored, as a new run or as a reply to one. */
  async #accept({ message, configuration }: SendMessageRequest): Promise<ServedTask> {
    const { deps } = this;
    const { caller, channel } = this.call;
    if (!message) throw new Problem(400, "The request has no message.");
    if (configuration?.taskPushNotificationConfig) return noPush();
    const { messageId, taskId, contextId } = message;
    if (taskId) {
      const found = await this.#find(taskId);
      await reply(deps, caller, found, message);
      return taskOf(found, configuration?.historyLength);
    }
    const request = { ...workIn(message), channel, thread: contextId || undefined };
    const key = { name: "messageId", value: messageId, idSuffix: idSuffixOf(messageId) };
    const { id, thread } = await startApiRun(deps, caller, request, key).catch((error) => {
      const detail = "There is no such context. Send the contextId of one of your tasks, or none for a new one.";
      throw isGone(error) ? new Problem(400, detail) : error;
    });
    const task = taskOf(await this.#find(id), configuration?.historyLength);
    // A caller that has lost an answer looks for its task at once, and a run is otherwise listed only after some seconds.
    await deps.indexUpdates.wake(thread);
    return task;
  }

  /** The task, each time that its log may have grown. */
  async *#watch({ id, contextId }: ServedTask, signal: AbortSignal, historyLength?: number) {
    for await (const _ of changesOf(this.deps, contextId, signal)) {
      await this.call.checkToken();
      yield taskOf(await this.#find(id), historyLength);
    }
  }

  async #until(isDone: (task: ServedTask) => boolean, from: ServedTask, signal: AbortSignal, historyLength?: number) {
    let task = from;
    if (isDone(task)) return task;
    for await (task of this.#watch(from, signal, historyLength)) if (isDone(task)) break;
    return task;
  }

  /** What changes after `from`, until the task ends or has a new question. */
  async *#updates(from: ServedTask, signal: AbortSignal): AsyncGenerator<StreamResponse, void> {
    const about = { taskId: from.id, contextId: from.contextId, metadata: undefined };
    let sent = from.status;
    for await (const task of this.#watch(from, signal, 0)) {
      const { status, artifacts } = task;
      if (status.state === sent.state && status.message?.messageId === sent.message?.messageId) continue;
      sent = status;
      for (const artifact of artifacts)
        yield { payload: { $case: "artifactUpdate", value: { ...about, artifact, append: false, lastChunk: true } } };
      yield { payload: { $case: "statusUpdate", value: { ...about, status } } };
      if (isCallersTurn(task)) return;
    }
  }
}
