import { type Message, type Task, TaskState } from "@a2a-js/sdk";
import { z } from "zod";
import { messageOf } from "../../../base/errors.ts";
import { digest } from "../../../base/ids.ts";
import { backoff, retry } from "../../../base/retry.ts";
import { oneLine } from "../../../base/text.ts";
import { formatDuration } from "../../../base/units.ts";
import { OutcomeUnknown } from "../../../workspace/workspace.ts";
import type { InnerResult, ToolContext, ToolResult } from "../../tools/tool.ts";
import { outputOf, questionKey, questionOf, statusText } from "./content.ts";
import { failedAs, isTemporary } from "./failure.ts";
import { holdsMessage, RemoteAgent } from "./remote-agent.ts";
import type { A2aSettings } from "./settings.ts";

/** The wait before the next look is this share of the time since the last message, within these bounds. */
const POLL = { share: 1 / 4, leastMs: 500, mostMs: 30_000 };
const LONGEST_OUTAGE_MS = 5 * 60_000;
const MOST_SEARCHES = 3;
const MOST_QUESTIONS = 20;
/** A question's card has its own expiry, which ends the wait sooner. */
const QUESTION_WAIT_MS = 365 * 86_400_000;

const ENDINGS: Partial<Record<TaskState, string>> = {
  [TaskState.TASK_STATE_FAILED]: "failed at the task",
  [TaskState.TASK_STATE_REJECTED]: "rejected the task",
  [TaskState.TASK_STATE_CANCELED]: "cancelled the task",
};

/** A call's checkpoint. Without `taskId`, the task may have been sent, and no reply was stored. */
const Progress = z.object({
  /** A digest of the agent's address, so that its ids go to no other. */
  address: z.string(),
  taskId: z.string().default(""),
  contextId: z.string().default(""),
  /** The time that the task had taken before `since`, which is when its latest message was sent. */
  spentMs: z.number().default(0),
  since: z.number(),
  /** The key of the latest question, and how many there were. */
  question: z.string().default(""),
  questions: z.number().default(0),
  searches: z.number().default(0),
  failingSince: z.number().default(0),
});

/** One call's task at a remote agent. It is made anew from the call's checkpoint for each look at the task. */
export class RemoteTask {
  readonly #remote: RemoteAgent;
  readonly #progress: z.infer<typeof Progress>;
  readonly #address: string;

  constructor(
    readonly name: string,
    readonly settings: A2aSettings,
    readonly context: ToolContext,
  ) {
    this.#remote = new RemoteAgent(name, settings, context.signal);
    this.#address = digest(settings.url);
    this.#progress = Progress.parse(context.checkpoint ?? { address: this.#address, since: Date.now() });
  }

  /** Sends the task. This is the only place that does, and no crash or failure leads here again. */
  async start(text: string): Promise<ToolResult> {
    const earlier = Progress.safeParse(this.context.earlierCheckpoint?.()).data;
    let reply: Task | Message;
    try {
      await this.#remote.connect();
    } catch (error) {
      throw new Error(`Nothing was sent to ${this.name}. ${this.#reason(error)}`);
    }
    this.#progress.contextId = earlier?.address === this.#address ? earlier.contextId : "";
    await this.context.save?.(this.#progress);
    try {
      reply = await this.#sendTask(text);
    } catch (error) {
      if (failedAs(error, "unanswered")) return this.#search(this.#reason(error));
      if (failedAs(error, "invalid")) throw this.#unknown(this.#reason(error));
      throw new Error(`${this.name} did not take the task. ${this.#reason(error)}`);
    }
    await this.#keepIds(reply);
    return this.#follow(reply);
  }

  async resume(asked?: InnerResult): Promise<ToolResult> {
    const progress = this.#progress;
    this.#checkAddress();
    if (!progress.taskId) return this.#search("Its reply to the task was lost.");
    if (asked && !asked.answer) return this.#giveUp(`Nobody answered the question of ${this.name}.`);
    let reply: Task | Message;
    try {
      reply = await (asked?.answer ? this.#deliver(asked.answer) : this.#remote.task(progress.taskId));
    } catch (error) {
      if (this.context.signal.aborted) throw error;
      if (!asked && isTemporary(error) && this.#outageIsShort()) return this.#later("not answering");
      return this.#giveUp(`The task at ${this.name} could not be followed. ${this.#reason(error)}`);
    }
    progress.failingSince = 0;
    return this.#follow(reply);
  }

  /** Gives a sentence on how it went. */
  async cancel(): Promise<string> {
    try {
      this.#checkAddress();
      const id = this.#progress.taskId || (await this.#remote.taskOfMessage(this.#messageId(0)))?.id;
      if (!id) return `${this.name} lists no such task. If it got the task, that may go on.`;
      const { status } = await this.#remote.cancel(id);
      return status?.state === TaskState.TASK_STATE_CANCELED
        ? `${this.name} cancelled the task.`
        : `${this.name} was asked to cancel the task, and has not confirmed it.`;
    } catch (error) {
      return `The task could not be cancelled, and may go on or be done. ${this.#reason(error)}`;
    }
  }

  /** The same after a restart, so that the agent's history tells whether a message arrived. 0 is the task itself. */
  #messageId = (question: number) => `threadhand-${digest(this.context.call)}-${question}`;

  /** An agent may echo its token, so this redacts before it cuts. */
  #reason = (error: unknown) => oneLine(this.context.redactor.text(messageOf(error)), 400);

  #unknown = (reason: string) => new OutcomeUnknown(`${reason} ${this.name} may have got the task.`);

  #checkAddress(): void {
    if (this.#progress.address === this.#address) return;
    throw new Error(`agents.${this.name}.a2a.url has changed. The task may go on at the old address.`);
  }

  #outageIsShort(): boolean {
    this.#progress.failingSince ||= Date.now();
    return Date.now() - this.#progress.failingSince < Math.min(LONGEST_OUTAGE_MS, this.settings.maxDuration);
  }

  async #sendTask(text: string): Promise<Task | Message> {
    const message = { messageId: this.#messageId(0), text };
    const { contextId } = this.#progress;
    try {
      return await this.#remote.send({ ...message, contextId });
    } catch (error) {
      // A refusal made no task, and its cause may be a context that the agent has forgotten.
      if (!contextId || !failedAs(error, "refused")) throw error;
      return this.#remote.send(message);
    }
  }

  async #keepIds(reply: Task | Message): Promise<void> {
    Object.assign(this.#progress, {
      taskId: "id" in reply ? reply.id : "",
      contextId: reply.contextId,
      failingSince: 0,
    });
    await this.context.save?.(this.#progress);
  }

  /** Many agents make a second task of a repeated message, so a task whose reply was lost is looked for instead. */
  async #search(reason: string): Promise<ToolResult> {
    const status = "asking whether it got the task";
    let found: Task | undefined;
    try {
      found = await this.#remote.taskOfMessage(this.#messageId(0));
    } catch (error) {
      if (this.context.signal.aborted) throw error;
      if (failedAs(error, "unreached") && this.#outageIsShort()) return this.#later(status);
    }
    if (found) {
      await this.#keepIds(found);
      // A list leaves artifacts out.
      return this.resume();
    }
    if (++this.#progress.searches < MOST_SEARCHES) return this.#later(status);
    throw this.#unknown(reason);
  }

  /** Each try looks first, since the answer may have arrived already, or the question been settled at the other end. */
  #deliver({ picks, text }: NonNullable<InnerResult["answer"]>): Promise<Task | Message> {
    const { taskId, contextId, question, questions } = this.#progress;
    const message = { messageId: this.#messageId(questions), text: text || picks.join(", "), taskId, contextId };
    return retry(
      async () => {
        this.#progress.since = Date.now();
        const task = await this.#remote.task(taskId);
        const isOpen = task.status?.state === TaskState.TASK_STATE_INPUT_REQUIRED && questionKey(task) === question;
        return isOpen && !holdsMessage(task, message.messageId) ? this.#remote.send(message) : task;
      },
      (error, failures) =>
        isTemporary(error) && this.#outageIsShort() ? backoff(failures, POLL.leastMs, POLL.mostMs) : undefined,
      this.context.signal,
    );
  }

  async #follow(reply: Task | Message): Promise<ToolResult> {
    const { name, context } = this;
    const output = () => outputOf(reply, this.#remote, context);
    if (!("id" in reply) || reply.status?.state === TaskState.TASK_STATE_COMPLETED) {
      return { output: (await output()) || `${name} completed the task, and said nothing.` };
    }
    const state = reply.status?.state ?? TaskState.TASK_STATE_UNSPECIFIED;
    if (ENDINGS[state]) return { output: `${name} ${ENDINGS[state]}.\n${await output()}`.trim(), failed: true };
    if (state === TaskState.UNRECOGNIZED) return this.#giveUp(`${name} reports a state that A2A 1.0 does not have.`);

    const said = statusText(reply, context.redactor);
    const { maxDuration } = this.settings;
    const isAsking = state === TaskState.TASK_STATE_INPUT_REQUIRED;
    if (isAsking && questionKey(reply) !== this.#progress.question) return this.#ask(reply);
    const doing = state === TaskState.TASK_STATE_AUTH_REQUIRED ? "needs approval or sign-in on its side" : "working";
    const status = said && !isAsking ? `${doing} (${said})` : doing;
    if (this.#timeLeft() > 0) return this.#later(status);
    const limit = `${formatDuration(maxDuration)} (agents.${name}.a2a.maxDuration)`;
    return this.#giveUp(`The task was not done within ${limit}. Its last state was "${status}".`);
  }

  #timeLeft(): number {
    const { spentMs, since } = this.#progress;
    return this.settings.maxDuration - spentMs - (Date.now() - since);
  }

  async #ask(task: Task): Promise<ToolResult> {
    const progress = this.#progress;
    if (++progress.questions > MOST_QUESTIONS) {
      return this.#giveUp(`${this.name} asked more than ${MOST_QUESTIONS} questions.`);
    }
    progress.question = questionKey(task);
    progress.spentMs += Date.now() - progress.since;
    const question = questionOf(task, this.context.redactor);
    return { output: "", later: { checkpoint: progress, at: Date.now() + QUESTION_WAIT_MS, question } };
  }

  #later(status: string): ToolResult {
    const share = (Date.now() - this.#progress.since) * POLL.share;
    const at = Date.now() + Math.round(Math.min(POLL.mostMs, Math.max(POLL.leastMs, share)));
    return { output: "", later: { checkpoint: this.#progress, at, status } };
  }

  /** A task that nobody follows any more should not go on. */
  async #giveUp(why: string): Promise<ToolResult> {
    return { output: `${why} ${await this.cancel()}`, failed: true };
  }
}
